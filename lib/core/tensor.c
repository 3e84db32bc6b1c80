#include "core/tensor.h"

#include "core/arithmetic.h"

size_t type_size(int32_t type)
{
    static const uint8_t sizes[] = {
        [ATTN_FLOAT32] = 4, [ATTN_INT32] = 4,   [ATTN_INT64] = 8,
        [ATTN_BOOL] = 1,    [ATTN_FLOAT16] = 2, [ATTN_BFLOAT16] = 2,
        [ATTN_FLOAT64] = 8, [ATTN_UINT8] = 1,   [TYPE_INT8] = 1,
    };
    return type >= 0 && (size_t)type < sizeof sizes ? sizes[type] : 0;
}

attn_tensor tensor_packed(int32_t type, const void *data, int rank, const int64_t *shape)
{
    attn_tensor view = {.type = type, .rank = rank, .data = (void *)data};
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        view.shape[axis] = shape[axis];
        view.strides[axis] = stride;
        stride = times(stride, shape[axis]);
    }
    return view;
}

static attn_tensor *describe(attn_tensor *view, int32_t type, const void *data, int rank,
                             const int64_t *shape)
{
    if (view)
        *view = tensor_packed(type, data, rank, shape);
    return view;
}

attn_tensor *attn_tensor_1d(attn_tensor *view, int32_t type, const void *data, int64_t n0)
{
    return describe(view, type, data, 1, &n0);
}

attn_tensor *attn_tensor_2d(attn_tensor *view, int32_t type, const void *data, int64_t n0,
                            int64_t n1)
{
    return describe(view, type, data, 2, (int64_t[]){n0, n1});
}

attn_tensor *attn_tensor_3d(attn_tensor *view, int32_t type, const void *data, int64_t n0,
                            int64_t n1, int64_t n2)
{
    return describe(view, type, data, 3, (int64_t[]){n0, n1, n2});
}

attn_tensor *attn_tensor_4d(attn_tensor *view, int32_t type, const void *data, int64_t n0,
                            int64_t n1, int64_t n2, int64_t n3)
{
    return describe(view, type, data, 4, (int64_t[]){n0, n1, n2, n3});
}

int64_t rows_of(const attn_tensor *tensor)
{
    int64_t rows = 1;
    for (int axis = 0; axis < tensor->rank - 1; axis++)
        rows *= tensor->shape[axis];
    return rows;
}

int64_t elements_of(const attn_tensor *tensor)
{
    return rows_of(tensor) * width_of(tensor);
}

bool is_same_view(const attn_tensor *a, const attn_tensor *b)
{
    bool same = a->data == b->data && a->type == b->type && a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->shape[axis] == b->shape[axis] &&
               (a->shape[axis] == 1 || a->strides[axis] == b->strides[axis]);
    return same;
}

attn_tensor with_axis(const attn_tensor *tensor, int axis)
{
    attn_tensor view = *tensor;
    for (int i = view.rank++; i > axis; i--) {
        view.shape[i] = view.shape[i - 1];
        view.strides[i] = view.strides[i - 1];
    }
    view.shape[axis] = 1;
    view.strides[axis] = 0;
    return view;
}

/* In elements. */
static int64_t row_offset(const attn_tensor *tensor, int64_t row)
{
    int64_t offset = 0;
    for (int axis = tensor->rank - 2; axis > 0; axis--) {
        offset += row % tensor->shape[axis] * tensor->strides[axis];
        row /= tensor->shape[axis];
    }
    return tensor->rank > 1 ? offset + row * tensor->strides[0] : 0;
}

static int64_t step_of(const attn_tensor *tensor)
{
    return width_of(tensor) > 1 ? tensor->strides[tensor->rank - 1] : 1;
}

int64_t integer_in_row(const attn_tensor *tensor, int64_t row, int64_t i)
{
    int64_t offset = row_offset(tensor, row) + i * step_of(tensor);
    return tensor->type == ATTN_INT32 ? ((const int32_t *)tensor->data)[offset]
                                      : ((const int64_t *)tensor->data)[offset];
}

int64_t integer_at(const attn_tensor *vector, int64_t i)
{
    return integer_in_row(vector, 0, i);
}

static float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float widen_half(uint16_t half)
{
    uint32_t exponent = half >> 10 & 31U;
    uint32_t fraction = half & 1023U;
    float magnitude =
        exponent == 0
            ? (float)fraction * 0x1p-24F
            : float_of_bits((exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13);
    return half >> 15 ? -magnitude : magnitude;
}

static float widen(const void *element, int32_t type)
{
    if (type == ATTN_FLOAT64)
        return (float)*(const double *)element;
    uint16_t bits = *(const uint16_t *)element;
    return type == ATTN_FLOAT16 ? widen_half(bits) : float_of_bits((uint32_t)bits << 16);
}

void tensor_copy(const attn_tensor *to, const attn_tensor *from)
{
    int64_t width = width_of(to);
    int64_t rows = width ? rows_of(to) : 0;
    int64_t to_size = (int64_t)type_size(to->type);
    int64_t from_size = (int64_t)type_size(from->type);
    int64_t to_step = step_of(to) * to_size;
    int64_t from_step = step_of(from) * from_size;
    for (int64_t row = 0; row < rows; row++) {
        char *target = (char *)to->data + row_offset(to, row) * to_size;
        const char *source = (const char *)from->data + row_offset(from, row) * from_size;
        if (to->type != from->type) {
            for (int64_t i = 0; i < width; i++)
                *(float *)(target + i * to_step) = widen(source + i * from_step, from->type);
        } else if (to_step == to_size && from_step == from_size) {
            memcpy(target, source, (size_t)(width * to_size));
        } else if (to->type == ATTN_FLOAT32) {
            for (int64_t i = 0; i < width; i++)
                *(float *)(target + i * to_step) = *(const float *)(source + i * from_step);
        } else {
            for (int64_t i = 0; i < width; i++)
                memcpy(target + i * to_step, source + i * from_step, (size_t)to_size);
        }
    }
}

void row_read(float *to, const attn_tensor *tensor, int64_t row)
{
    int64_t width = width_of(tensor);
    int64_t step = step_of(tensor);
    if (width == 0)
        return;
    const float *from = (const float *)tensor->data + row_offset(tensor, row);
    if (step == 1) {
        floats_copy(to, from, width);
        return;
    }
    for (int64_t i = 0; i < width; i++)
        to[i] = from[i * step];
}

void row_write(const attn_tensor *tensor, int64_t row, const float *from)
{
    int64_t width = width_of(tensor);
    int64_t step = step_of(tensor);
    if (width == 0)
        return;
    float *to = (float *)tensor->data + row_offset(tensor, row);
    if (step == 1 && from) {
        floats_copy(to, from, width);
    } else if (step == 1) {
        floats_clear(to, width);
    } else {
        for (int64_t i = 0; i < width; i++)
            to[i * step] = from ? from[i] : 0;
    }
}

void rows_read(struct matrix to, const attn_tensor *tensor)
{
    if (!tensor)
        matrix_clear(to);
    for (int64_t row = 0; tensor && row < to.rows; row++)
        row_read(row_of(to, row), tensor, row);
}

void rows_write(const attn_tensor *tensor, struct matrix from)
{
    for (int64_t row = 0; tensor && from.data != tensor->data && row < from.rows; row++)
        row_write(tensor, row, row_of(from, row));
}

/* Absent unless the rows are evenly spaced runs of adjacent floats. */
static struct matrix rows_in_place(const attn_tensor *tensor)
{
    struct matrix m = matrix_of(tensor->data, 1, width_of(tensor));
    for (int axis = tensor->rank - 2; axis >= 0; axis--) {
        if (tensor->shape[axis] == 1)
            continue;
        if (m.rows == 1)
            m.stride = tensor->strides[axis];
        else if (tensor->strides[axis] != m.rows * m.stride)
            return NO_MATRIX;
        m.rows *= tensor->shape[axis];
    }
    return step_of(tensor) == 1 && m.rows * m.columns > 0 ? m : NO_MATRIX;
}

struct matrix output_rows(struct worker *worker, const attn_tensor *tensor)
{
    if (!tensor)
        return NO_MATRIX;
    struct matrix m = rows_in_place(tensor);
    return m.data ? m : scratch_matrix(worker, rows_of(tensor), width_of(tensor));
}

struct matrix input_rows(struct worker *worker, const attn_tensor *tensor)
{
    struct matrix m = output_rows(worker, tensor);
    if (tensor && m.data != tensor->data)
        rows_read(m, tensor);
    return m;
}
