/* Versions, errors, the context and the GEMM. */
#include <string.h>

#include "foreign.h"

enum {
    CANCELLED = 7
};

START_TEST(versions_and_errors)
{
    ck_assert_int_eq(strncmp(CONSTANT_TEXT(attn_version), "1.", 2), 0);
    OK(attn_check_version, 1, 0);
    ck_assert_int_ne(INT32(attn_check_version, 2, 0), 0);
    ck_assert_ptr_nonnull(strstr(CONSTANT_TEXT(attn_last_error), "2.0"));
    ck_assert_ptr_nonnull(strstr(TEXT(attn_status_name, CANCELLED), "cancel"));
}
END_TEST

START_TEST(a_context_describes_itself)
{
    struct {
        uint32_t size;
        int32_t threads;
    } options;
    void *own;
    OK(attn_context_options_init, &options, sizeof options);
    options.threads = 3;
    OK(attn_context_create, &options, &own);
    ck_assert_int_eq(INT32(attn_context_threads, own), 3);
    const char *isa = TEXT(attn_context_isa, own);
    ck_assert(strcmp(isa, "baseline") == 0 || strncmp(isa, "avx", 3) == 0);
    ck_assert_ptr_nonnull(strstr(TEXT(attn_context_blas, own), "BLAS"));
    VOID(attn_context_free, own);
}
END_TEST

START_TEST(gemm_takes_floats_between_pointers)
{
    float a[] = {1, 2, 3, 4}, b[] = {5, 6}, c[] = {10, 20};
    struct tensor *left = FLOATS(a, 2, 2), *right = FLOATS(b, 2, 1), *result = FLOATS(c, 2, 1);
    VOID(attn_context_cancel, context);
    ck_assert_int_eq(INT32(attn_gemm, context, 2.0F, left, right, 0.5F, result), CANCELLED);
    VOID(attn_context_resume, context);
    c[0] = 10, c[1] = 20;
    OK(attn_gemm, context, 2.0F, left, right, 0.5F, result);
    NEAR(c[0], 2 * 17 + 5);
    NEAR(c[1], 2 * 39 + 10);
}
END_TEST

void add_core_tests(TCase *tests)
{
    tcase_add_test(tests, versions_and_errors);
    tcase_add_test(tests, a_context_describes_itself);
    tcase_add_test(tests, gemm_takes_floats_between_pointers);
}
