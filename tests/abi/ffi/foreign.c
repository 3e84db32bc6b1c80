/* usage: test_ffi LIBRARY VERSION-SCRIPT */
#include "foreign.h"

#include <dlfcn.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *context, *tape;

static void *library;
static const char *version_script;

static struct argument pass_integer(ffi_type *type, int64_t x)
{
    if (type->size == 4)
        return (struct argument){type, {.int32 = (int32_t)x}};
    return (struct argument){type, {.int64 = x}};
}

struct argument pass_signed(int64_t x, size_t size)
{
    return pass_integer(size == 4 ? &ffi_type_sint32 : &ffi_type_sint64, x);
}

struct argument pass_unsigned(uint64_t x, size_t size)
{
    return pass_integer(size == 4 ? &ffi_type_uint32 : &ffi_type_uint64, (int64_t)x);
}

struct argument pass_float(float x, size_t size)
{
    (void)size;
    return (struct argument){&ffi_type_float, {.real = x}};
}

struct argument pass_pointer(const void *x, size_t size)
{
    (void)size;
    return (struct argument){&ffi_type_pointer, {.pointer = (void *)x}};
}

union value foreign_call(const char *name, ffi_type *result_type, struct argument *arguments)
{
    void *function = dlsym(library, name);
    ck_assert_msg(function, "%s is not exported", name);
    ck_assert(hsearch((ENTRY){.key = (char *)name}, ENTER));

    ffi_type *types[8];
    void *values[8];
    unsigned count = 0;
    for (; arguments[count].type; count++) {
        types[count] = arguments[count].type;
        values[count] = &arguments[count].value;
    }
    ffi_cif interface;
    ck_assert(ffi_prep_cif(&interface, FFI_DEFAULT_ABI, count, result_type, types) == FFI_OK);
    union value result = {0};
    ffi_call(&interface, FFI_FN(function), &result, values);
    return result;
}

struct tensor *describe(struct tensor *view, int32_t type, const void *data, const int64_t *shape)
{
    if (!shape[1])
        return POINTER(attn_tensor_1d, view, type, data, shape[0]);
    if (!shape[2])
        return POINTER(attn_tensor_2d, view, type, data, shape[0], shape[1]);
    if (!shape[3])
        return POINTER(attn_tensor_3d, view, type, data, shape[0], shape[1], shape[2]);
    return POINTER(attn_tensor_4d, view, type, data, shape[0], shape[1], shape[2], shape[3]);
}

void read_parameter(void *table, const char *name, float *values)
{
    struct tensor view;
    OK(attn_parameters_describe, table, name, &view);
    view.data = values;
    OK(attn_parameters_get, table, name, &view);
}

static void set_up(void)
{
    OK(attn_context_create, NULL, &context);
    OK(attn_tape_create, &tape);
}

static void tear_down(void)
{
    VOID(attn_tape_free, tape);
    VOID(attn_context_free, context);
}

START_TEST(every_exported_function_was_called)
{
    FILE *file = fopen(version_script, "r");
    ck_assert_ptr_nonnull(file);
    int count = 0;
    for (char word[128]; fscanf(file, "%127s", word) == 1;) {
        if (strncmp(word, "attn_", 5) != 0)
            continue;
        word[strcspn(word, ";")] = '\0';
        ck_assert_msg(hsearch((ENTRY){.key = word}, FIND), "no test calls %s", word);
        count++;
    }
    fclose(file);
    ck_assert_int_gt(count, 0);
}
END_TEST

int main(int argc, char **argv)
{
    library = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!library || !hcreate(1024)) {
        fprintf(stderr, "%s\n", argc == 3 ? dlerror() : "usage: test_ffi LIBRARY VERSION-SCRIPT");
        return EXIT_FAILURE;
    }
    version_script = argv[2];

    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    add_core_tests(tests);
    add_layer_tests(tests);
    add_decoding_tests(tests);
    add_model_tests(tests);
    tcase_add_test(tests, every_exported_function_was_called);

    Suite *suite = suite_create("libffi");
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK); /* The last test reads what the others called. */
    srunner_set_tap(runner, "-");
    srunner_run_all(runner, CK_SILENT);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    hdestroy();
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
