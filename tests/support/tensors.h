/* Tensors that last for one test. Each lies against a guard page, so a read past it is a fault. */
#ifndef ATTN_TESTS_TENSORS_H
#define ATTN_TESTS_TENSORS_H

#include "support/draw.h"
#include "support/harness.h"

/* A list, as the two arguments "count, items". */
#define LIST_OF(type, ...)                                                                         \
    (int)(sizeof((type[]){__VA_ARGS__}) / sizeof(type)), (type[])                                  \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define SHAPE(...) LIST_OF(int64_t, __VA_ARGS__)

/* Packed zeros of type float32, int32, int64 or bool. */
attn_tensor *new_tensor(int32_t type, int rank, const int64_t *shape);
#define ZEROS(...) new_tensor(ATTN_FLOAT32, SHAPE(__VA_ARGS__))

/* Fills a float32 tensor with draws within `bound` of zero, and returns it. */
attn_tensor *randomize(attn_tensor *tensor, double bound);
#define RANDOM(...) randomize(ZEROS(__VA_ARGS__), 1)

/* Fills an integer tensor with draws from `low` to `high`, and returns it. */
attn_tensor *randomize_integers(attn_tensor *tensor, int low, int high);
#define RANDOM_INTEGERS(low, high, ...)                                                            \
    randomize_integers(new_tensor(ATTN_INT32, SHAPE(__VA_ARGS__)), low, high)

/* Vectors of given values. */
attn_tensor *new_vector(int32_t type, int count, const double *values);
#define FLOAT_VECTOR(...) new_vector(ATTN_FLOAT32, LIST_OF(double, __VA_ARGS__))
#define INTEGER_VECTOR(...) new_vector(ATTN_INT32, LIST_OF(double, __VA_ARGS__))

/* Another view of a packed tensor's elements. */
attn_tensor *reshape(const attn_tensor *tensor, int rank, const int64_t *shape);
#define RESHAPE(tensor, ...) reshape(tensor, SHAPE(__VA_ARGS__))

/* A view of `count` entries along an axis. */
attn_tensor *narrow(const attn_tensor *tensor, int axis, int64_t first, int64_t count);

/* Copies: packed, or in a drawn layout, which may be padded, transposed or reversed. */
attn_tensor *packed_copy(const attn_tensor *tensor);
attn_tensor *scattered_copy(const attn_tensor *tensor);

/* Elements are counted in row-major order, whatever the strides. */
int64_t element_count(const attn_tensor *tensor);
double element(const attn_tensor *tensor, int64_t index);
void set_element(const attn_tensor *tensor, int64_t index, double value);
attn_tensor *fill(attn_tensor *tensor, double value);
double *doubles_of(const attn_tensor *tensor);

/* Each element is within `tolerance` of the expected one, times the largest of those if that is
 * above 1. */
#define ASSERT_CLOSE(tensor, expected, tolerance)                                                  \
    assert_close(__FILE__, __LINE__, #tensor, tensor, expected, tolerance)
void assert_close(const char *file, int line, const char *name, const attn_tensor *tensor,
                  const double *expected, double tolerance);

/* Two tensors hold the very same numbers. */
#define ASSERT_IDENTICAL(tensor, other) ASSERT_CLOSE(tensor, doubles_of(other), 0)

#endif
