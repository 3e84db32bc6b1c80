/* Calls libattn as another language's binding would: by dlsym() and ffi_call(), with no header of
 * the library and no link to it. An argument's C type chooses its libffi type. */
#ifndef ATTN_TESTS_FOREIGN_H
#define ATTN_TESTS_FOREIGN_H

#include <check.h>
#include <ffi.h>
#include <stdint.h>

union value {
    int32_t int32;
    int64_t int64;
    ffi_sarg promoted; /* How libffi returns an int32_t. */
    float real;
    double wide;
    void *pointer;
};

struct argument {
    ffi_type *type;
    union value value;
};

/* One value follows, of the given libffi type. */
struct argument pass(ffi_type *type, ...);

/* clang-format off */
#define PASS(x) pass(_Generic((x), int: &ffi_type_sint, unsigned: &ffi_type_uint,                  \
    long: &ffi_type_slong, unsigned long: &ffi_type_ulong,                                         \
    long long: &ffi_type_sint64, unsigned long long: &ffi_type_uint64,                             \
    float: &ffi_type_float, double: &ffi_type_double, default: &ffi_type_pointer), x)
/* clang-format on */
#define PASS_1(x) PASS(x)
#define PASS_2(x, ...) PASS(x), PASS_1(__VA_ARGS__)
#define PASS_3(x, ...) PASS(x), PASS_2(__VA_ARGS__)
#define PASS_4(x, ...) PASS(x), PASS_3(__VA_ARGS__)
#define PASS_5(x, ...) PASS(x), PASS_4(__VA_ARGS__)
#define PASS_6(x, ...) PASS(x), PASS_5(__VA_ARGS__)
#define PASS_7(x, ...) PASS(x), PASS_6(__VA_ARGS__)
#define EIGHTH(a, b, c, d, e, f, g, chosen, ...) chosen
#define PASS_ALL(...)                                                                              \
    EIGHTH(__VA_ARGS__, PASS_7, PASS_6, PASS_5, PASS_4, PASS_3, PASS_2, PASS_1, 0)(__VA_ARGS__)

/* `arguments` ends with a NULL type. */
union value foreign_call(const char *name, ffi_type *result, struct argument *arguments);
#define CALL(type, name, ...)                                                                      \
    foreign_call(#name, &ffi_type_##type, (struct argument[]){PASS_ALL(__VA_ARGS__), {0}})

#define VOID(name, ...) ((void)CALL(void, name, __VA_ARGS__))
#define INT32(name, ...) ((int32_t)CALL(sint32, name, __VA_ARGS__).promoted)
#define INT64(name, ...) (CALL(sint64, name, __VA_ARGS__).int64)
#define POINTER(name, ...) (CALL(pointer, name, __VA_ARGS__).pointer)
#define TEXT(name, ...) ((const char *)POINTER(name, __VA_ARGS__))
#define CONSTANT_TEXT(name)                                                                        \
    ((const char *)foreign_call(#name, &ffi_type_pointer, (struct argument[]){{0}}).pointer)
#define OK(name, ...)                                                                              \
    ck_assert_msg(INT32(name, __VA_ARGS__) == 0, #name ": %s", CONSTANT_TEXT(attn_last_error))

#define NEAR(actual, expected) ck_assert_double_eq_tol(actual, expected, 1e-5)

enum {
    FLOAT32 = 1,
    INT32 = 2
};

struct tensor {
    int32_t type, rank;
    int64_t shape[4], strides[4];
    void *data;
};

/* A packed view, which lasts to the end of the block. Its shape ends at the first 0. */
struct tensor *describe(struct tensor *view, int32_t type, void *data, const int64_t *shape);
#define VIEW(type, data, ...)                                                                      \
    describe(&(struct tensor){0}, type, (void *)(data), (int64_t[4]){__VA_ARGS__})
#define FLOATS(data, ...) VIEW(FLOAT32, data, __VA_ARGS__)
#define INTEGERS(data, ...) VIEW(INT32, data, __VA_ARGS__)

/* Copies a whole parameter out of a table. */
void read_parameter(void *table, const char *name, float *values);

struct hypothesis {
    uint32_t size, flags;
    int32_t length, source_length, attachment_dim, rank;
    float score, log_probability;
    const int32_t *tokens;
    const float *token_scores, *weights, *attachments;
};

/* Option structs are declared only as far as the tests need, as an older program's would be. */
struct search_options {
    uint32_t size, flags;
    uint64_t seed;
    int32_t beam, n_best, start_id, end_id, min_length, max_length;
    float max_length_ratio;
    int32_t length_penalty;
};

/* Made anew for each test. */
extern void *context, *tape;

/* Its parameters are zero. */
void *new_model(void);

void add_core_tests(TCase *tests);
void add_layer_tests(TCase *tests);
void add_decoding_tests(TCase *tests);
void add_model_tests(TCase *tests);
void add_engine_tests(TCase *tests);

#endif
