/* A matrix for each head of each item of a batch. */
#ifndef ATTN_ATTENTION_HEADS_H
#define ATTN_ATTENTION_HEADS_H

#include <attn/tensor.h>

#include "core/call.h"

/* [batch, heads, length, width]. NULL data stands for an optional array that is absent. */
struct heads {
    float *data;
    int64_t batch, heads, length, width;
    int64_t batch_stride, head_stride, stride;
};

static inline struct matrix head_of(const struct heads *x, int64_t item, int64_t head)
{
    if (!x->data)
        return NO_MATRIX;
    return (struct matrix){x->data + item * x->batch_stride + head * x->head_stride, x->length,
                           x->width, x->stride};
}

/* The start of a row of an array whose elements, which its strides count, have any size. */
static inline char *element_row(const struct heads *x, size_t size, int64_t item, int64_t head,
                                int64_t row)
{
    return (char *)x->data +
           (item * x->batch_stride + head * x->head_stride + row * x->stride) * (int64_t)size;
}

/* The rows of `m` in order, arranged as `like`'s are. */
static inline struct heads heads_like(const struct heads *like, struct matrix m)
{
    int64_t head_stride = like->length * m.stride;
    return (struct heads){m.data,       like->batch, like->heads,
                          like->length, m.columns,   like->heads * head_stride,
                          head_stride,  m.stride};
}

/* Each row of `m` as an item of its own, of length 1. */
static inline struct heads heads_of_items(struct matrix m)
{
    return (struct heads){m.data, m.rows, 1, 1, m.columns, m.stride, 0, m.stride};
}

static inline int64_t heads_rows(const struct heads *x)
{
    return x->batch * x->heads * x->length;
}

/* Splits the width of a single head into `count` heads. */
static inline struct heads split_heads(struct heads x, int64_t count)
{
    if (count > 1) {
        x.heads = count;
        x.head_stride = x.width /= count;
    }
    return x;
}

/* A tensor of rank 2 to 4 with its missing batch and head axes put in. */
attn_tensor with_four_axes(const attn_tensor *tensor);

/* A checked tensor's shape, with no data. */
struct heads heads_shape(const attn_tensor *tensor);

/* The reverse: a shape as a tensor of the given rank. */
attn_tensor shape_of_heads(const struct heads *x, int rank);

/* A view of rank 4. */
attn_tensor tensor_of_heads(const struct heads *x);

/* As input_rows(), output_rows() and rows_write(). */
struct heads input_heads(struct worker *worker, const attn_tensor *tensor);
struct heads output_heads(struct worker *worker, const attn_tensor *tensor);
void heads_write(const attn_tensor *tensor, const struct heads *from);

/* Zeros shaped as `like`, with evenly spaced rows, to sum a gradient in: the tensor's own memory
 * if it is not NULL and allows that. Finish with heads_write(). */
struct heads gradient_heads(struct worker *worker, const attn_tensor *tensor,
                            const struct heads *like);

/* Packed arrays shaped as `like`, but for the width. */
struct heads take_heads(struct worker *worker, struct arena *arena, const struct heads *like,
                        int64_t width);
struct heads zero_heads(struct worker *worker, const struct heads *like, int64_t width);
void heads_clear(struct worker *worker, const struct heads *x);

/* Copies the first lengths[item] rows of each head and zeroes the rest; all of them for NULL. */
void heads_copy(struct worker *worker, const struct heads *to, const struct heads *from,
                const int32_t *lengths);

/* All the rows as one matrix: in place if they are evenly spaced, or else a copy. */
struct matrix heads_matrix(struct worker *worker, const struct heads *x);

#endif
