#include "layers/attention/heads.h"

#include "core/arithmetic.h"
#include "core/pool.h"
#include "core/tensor.h"

attn_tensor with_four_axes(const attn_tensor *tensor)
{
    attn_tensor view = tensor->rank == 2 ? with_axis(tensor, 0) : *tensor;
    return view.rank == 3 ? with_axis(&view, 1) : view;
}

struct heads heads_shape(const attn_tensor *tensor)
{
    attn_tensor t = with_four_axes(tensor);
    return (struct heads){NULL,       t.shape[0],   t.shape[1],   t.shape[2],
                          t.shape[3], t.strides[0], t.strides[1], t.strides[2]};
}

attn_tensor shape_of_heads(const struct heads *x, int rank)
{
    const int64_t shapes[][4] = {{x->length, x->width},
                                 {x->batch, x->length, x->width},
                                 {x->batch, x->heads, x->length, x->width}};
    return tensor_packed(ATTN_FLOAT32, NULL, rank, shapes[rank - 2]);
}

struct heads output_heads(struct worker *worker, const attn_tensor *tensor)
{
    if (!tensor)
        return (struct heads){0};
    struct heads x = heads_shape(tensor);
    if (elements_of(tensor) == 0 || (x.width > 1 && tensor->strides[tensor->rank - 1] != 1))
        return take_heads(worker, worker->arena, &x, x.width);
    x.data = tensor->data;
    return x;
}

attn_tensor tensor_of_heads(const struct heads *x)
{
    return (attn_tensor){ATTN_FLOAT32,
                         4,
                         {x->batch, x->heads, x->length, x->width},
                         {x->batch_stride, x->head_stride, x->stride, 1},
                         x->data};
}

struct heads input_heads(struct worker *worker, const attn_tensor *tensor)
{
    struct heads x = output_heads(worker, tensor);
    if (tensor && x.data != tensor->data) {
        attn_tensor to = tensor_of_heads(&x);
        attn_tensor from = with_four_axes(tensor);
        tensor_copy(&to, &from);
    }
    return x;
}

void heads_write(const attn_tensor *tensor, const struct heads *from)
{
    if (!tensor || tensor->data == from->data)
        return;
    attn_tensor to = with_four_axes(tensor);
    attn_tensor source = tensor_of_heads(from);
    tensor_copy(&to, &source);
}

struct heads take_heads(struct worker *worker, struct arena *arena, const struct heads *like,
                        int64_t width)
{
    return heads_like(like, take_matrix(worker, arena, heads_rows(like), width));
}

struct heads zero_heads(struct worker *worker, const struct heads *like, int64_t width)
{
    struct heads zeros = take_heads(worker, worker->arena, like, width);
    heads_clear(worker, &zeros);
    return zeros;
}

struct heads gradient_heads(struct worker *worker, const attn_tensor *tensor,
                            const struct heads *like)
{
    if (!tensor)
        return zero_heads(worker, like, like->width);
    struct heads sums = heads_like(like, output_rows(worker, tensor));
    heads_clear(worker, &sums);
    return sums;
}

struct copy_job {
    const struct heads *to, *from;
    const int32_t *lengths;
};

static void copy_heads(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct copy_job *job = context;
    (void)worker;
    for (int64_t i = first; i < end; i++) {
        int64_t item = i / job->to->heads;
        int64_t head = i % job->to->heads;
        struct matrix to = head_of(job->to, item, head);
        int64_t length = !job->from ? 0 : job->lengths ? job->lengths[item] : to.rows;
        if (length > 0)
            matrix_copy(slice_rows(to, 0, length), head_of(job->from, item, head));
        matrix_clear(slice_rows(to, length, to.rows - length));
    }
}

void heads_copy(struct worker *worker, const struct heads *to, const struct heads *from,
                const int32_t *lengths)
{
    struct copy_job job = {to, from, lengths};
    if (to->length * to->width > 0)
        parallel_rows(worker, to->batch * to->heads, to->length * to->width * ELEMENT_COST,
                      copy_heads, &job);
}

void heads_clear(struct worker *worker, const struct heads *x)
{
    heads_copy(worker, x, NULL, NULL);
}

struct matrix heads_matrix(struct worker *worker, const struct heads *x)
{
    attn_tensor view = tensor_of_heads(x);
    return input_rows(worker, &view);
}
