/* Reading and writing the caller's tensors, once they are checked. */
#ifndef ATTN_CORE_TENSOR_H
#define ATTN_CORE_TENSOR_H

#include <attn/tensor.h>

#include "core/call.h"

/* A type that model files have, and the caller's tensors cannot. */
enum {
    TYPE_INT8 = ATTN_UINT8 + 1
};

/* 0 for an unknown type. */
size_t type_size(int32_t type);

/* A packed row-major view. */
attn_tensor tensor_packed(int32_t type, const void *data, int rank, const int64_t *shape);

/* A tensor is also a list of rows: its last axis is the width, and the others count the rows. */
static inline int64_t width_of(const attn_tensor *tensor)
{
    return tensor->rank ? tensor->shape[tensor->rank - 1] : 1;
}

int64_t rows_of(const attn_tensor *tensor);
int64_t elements_of(const attn_tensor *tensor);
bool is_same_view(const attn_tensor *a, const attn_tensor *b);

/* The view with an axis of extent 1 put in before `axis`. */
attn_tensor with_axis(const attn_tensor *tensor, int axis);

/* Entry i of an integer vector, and entry i of a row of any integer tensor. */
int64_t integer_at(const attn_tensor *vector, int64_t i);
int64_t integer_in_row(const attn_tensor *tensor, int64_t row, int64_t i);

/* Copies between equal shapes. The types are equal, or `to` is float32 and `from` floating-point.
 */
void tensor_copy(const attn_tensor *to, const attn_tensor *from);

/* Copy one row of a float32 tensor out or in. Writing NULL writes zeros. */
void row_read(float *to, const attn_tensor *tensor, int64_t row);
void row_write(const attn_tensor *tensor, int64_t row, const float *from);

/* Copy all the rows. With a NULL tensor, reading gives zeros and writing does nothing. */
void rows_read(struct matrix to, const attn_tensor *tensor);
void rows_write(const attn_tensor *tensor, struct matrix from);

/* A float32 tensor's rows as a matrix: in place if its strides allow, or else in scratch memory.
 * Give an output to rows_write() when it is done, which costs nothing if it was in place. A NULL
 * tensor gives an absent matrix. */
struct matrix input_rows(struct worker *worker, const attn_tensor *tensor);
struct matrix output_rows(struct worker *worker, const attn_tensor *tensor);

#endif
