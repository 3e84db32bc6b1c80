/* Loading and unloading the shared library. The harness's own calls go to a static copy. */
#include <dlfcn.h>

#include "host.h"

#define FROM(library, name) ((__typeof__(&(name)))dlsym(library, #name))

static bool does_nothing(void *argument)
{
    return !argument;
}

START_TEST(the_library_is_loaded_used_and_unloaded_in_a_loop)
{
    const attn_tensor *ones = fill(ZEROS(150, 150), 1), *product = ZEROS(150, 150);
    for (int round = 0; round < 60; round++) {
        void *library = dlopen(SHARED_LIBRARY, RTLD_NOW | RTLD_LOCAL);
        ASSERT_THAT(library, "%s", dlerror());
        attn_context_options options = {sizeof options, 3, round % GEMM_MODES};
        attn_context *context;
        ASSERT_OK(FROM(library, attn_context_create)(&options, &context));
        ASSERT_OK(FROM(library, attn_gemm)(context, (float)round, ones, ones, 0, product));
        ASSERT_NEAR(element(product, 777), 150 * round, 0);
        ck_assert_int_ne(FROM(library, attn_gemm)(context, 1, NULL, ones, 0, product), ATTN_OK);
        FROM(library, attn_context_free)(context);
        ck_assert_int_eq(dlclose(library), 0);
        ck_assert_ptr_null(dlopen(SHARED_LIBRARY, RTLD_NOW | RTLD_NOLOAD));
    }
}
END_TEST

/* A fork handler left behind would jump into unmapped code. */
START_TEST(the_process_forks_afterwards)
{
    assert_in_both_processes(does_nothing, NULL);
}
END_TEST

void add_tests(void)
{
    add_test(the_library_is_loaded_used_and_unloaded_in_a_loop);
    add_test(the_process_forks_afterwards);
}
