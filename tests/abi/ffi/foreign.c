/* usage: test_ffi LIBRARY VERSION-SCRIPT */
#include "foreign.h"

#include <dlfcn.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *context, *tape;

static void *library;
static const char *version_script;

struct argument pass(ffi_type *type, ...)
{
    struct argument argument = {.type = type};
    va_list rest;
    va_start(rest, type);
    if (type == &ffi_type_float)
        argument.value.real = (float)va_arg(rest, double);
    else if (type == &ffi_type_double)
        argument.value.wide = va_arg(rest, double);
    else if (type == &ffi_type_pointer)
        argument.value.pointer = va_arg(rest, void *);
    else if (type->size == sizeof(int32_t))
        argument.value.int32 = va_arg(rest, int32_t);
    else
        argument.value.int64 = va_arg(rest, int64_t);
    va_end(rest);
    return argument;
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

struct tensor *describe(struct tensor *view, int32_t type, void *data, const int64_t *shape)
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
    add_engine_tests(tests);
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
