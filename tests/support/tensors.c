#include "support/tensors.h"

#include <math.h>
#include <string.h>

static size_t element_size(int32_t type)
{
    return type == ATTN_BOOL ? 1 : type == ATTN_INT64 ? 8 : 4;
}

static attn_tensor *new_view(attn_tensor value)
{
    attn_tensor *view = test_allocate(1, sizeof *view);
    *view = value;
    return view;
}

attn_tensor *reshape(const attn_tensor *tensor, int rank, const int64_t *shape)
{
    attn_tensor *view = new_view(*tensor);
    view->rank = rank;
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        view->shape[axis] = shape[axis];
        view->strides[axis] = stride;
        stride *= shape[axis];
    }
    return view;
}

attn_tensor *new_tensor(int32_t type, int rank, const int64_t *shape)
{
    attn_tensor *tensor = reshape(&(attn_tensor){.type = type}, rank, shape);
    tensor->data = test_allocate_guarded((size_t)element_count(tensor) * element_size(type), true);
    return tensor;
}

attn_tensor *new_vector(int32_t type, int count, const double *values)
{
    attn_tensor *vector = new_tensor(type, SHAPE(count));
    for (int i = 0; i < count; i++)
        set_element(vector, i, values[i]);
    return vector;
}

attn_tensor *narrow(const attn_tensor *tensor, int axis, int64_t first, int64_t count)
{
    attn_tensor *view = new_view(*tensor);
    view->shape[axis] = count;
    view->data =
        (char *)view->data + first * view->strides[axis] * (int64_t)element_size(view->type);
    return view;
}

int64_t element_count(const attn_tensor *tensor)
{
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= tensor->shape[axis];
    return count;
}

static int64_t offset_of(const attn_tensor *tensor, int64_t index)
{
    int64_t offset = 0;
    for (int axis = tensor->rank - 1; axis > 0; axis--) {
        offset += index % tensor->shape[axis] * tensor->strides[axis];
        index /= tensor->shape[axis];
    }
    return offset + index * tensor->strides[0];
}

double element(const attn_tensor *tensor, int64_t index)
{
    int64_t offset = offset_of(tensor, index);
    switch (tensor->type) {
    case ATTN_FLOAT32:
        return ((const float *)tensor->data)[offset];
    case ATTN_INT32:
        return ((const int32_t *)tensor->data)[offset];
    case ATTN_INT64:
        return (double)((const int64_t *)tensor->data)[offset];
    default:
        return ((const uint8_t *)tensor->data)[offset];
    }
}

void set_element(const attn_tensor *tensor, int64_t index, double value)
{
    int64_t offset = offset_of(tensor, index);
    switch (tensor->type) {
    case ATTN_FLOAT32:
        ((float *)tensor->data)[offset] = (float)value;
        break;
    case ATTN_INT32:
        ((int32_t *)tensor->data)[offset] = (int32_t)value;
        break;
    case ATTN_INT64:
        ((int64_t *)tensor->data)[offset] = (int64_t)value;
        break;
    default:
        ((uint8_t *)tensor->data)[offset] = (uint8_t)value;
    }
}

attn_tensor *fill(attn_tensor *tensor, double value)
{
    for (int64_t i = 0, count = element_count(tensor); i < count; i++)
        set_element(tensor, i, value);
    return tensor;
}

attn_tensor *randomize(attn_tensor *tensor, double bound)
{
    for (int64_t i = 0, count = element_count(tensor); i < count; i++)
        set_element(tensor, i, draw_real(bound));
    return tensor;
}

attn_tensor *randomize_integers(attn_tensor *tensor, int low, int high)
{
    for (int64_t i = 0, count = element_count(tensor); i < count; i++)
        set_element(tensor, i, draw_integer(low, high));
    return tensor;
}

double *doubles_of(const attn_tensor *tensor)
{
    int64_t count = element_count(tensor);
    double *values = test_allocate(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = element(tensor, i);
    return values;
}

static attn_tensor *copy_into(attn_tensor *to, const attn_tensor *from)
{
    for (int64_t i = 0, count = element_count(from); i < count; i++)
        set_element(to, i, element(from, i));
    return to;
}

attn_tensor *packed_copy(const attn_tensor *tensor)
{
    return copy_into(new_tensor(tensor->type, tensor->rank, tensor->shape), tensor);
}

attn_tensor *scattered_copy(const attn_tensor *tensor)
{
    if (tensor->rank == 0 || element_count(tensor) == 0 || draw_one_in(3))
        return packed_copy(tensor);
    int order[ATTN_MAX_RANK] = {0, 1, 2, 3};
    int a = draw_integer(0, tensor->rank - 1), b = draw_integer(0, tensor->rank - 1);
    if (draw_one_in(2)) {
        order[a] = b;
        order[b] = a;
    }
    attn_tensor *view = new_view(*tensor);
    int64_t stride = draw_one_in(8) ? 2 : 1, span = 1, origin = 0;
    for (int place = tensor->rank - 1; place >= 0; place--) {
        int axis = order[place];
        bool reversed = draw_one_in(8);
        view->strides[axis] = reversed ? -stride : stride;
        span += (view->shape[axis] - 1) * stride;
        origin += reversed ? (view->shape[axis] - 1) * stride : 0;
        stride *= view->shape[axis] + DRAW_FROM(0, 0, 1, 3);
    }
    size_t size = element_size(view->type);
    char *memory = test_allocate_guarded((size_t)span * size, !draw_one_in(4));
    memset(memory, 0xff, (size_t)span * size); /* NaN in the gaps shows any use of them. */
    view->data = memory + (size_t)origin * size;
    return copy_into(view, tensor);
}

void assert_close(const char *file, int line, const char *name, const attn_tensor *tensor,
                  const double *expected, double tolerance)
{
    int64_t count = element_count(tensor);
    double scale = 1;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(expected[i]) && fabs(expected[i]) > scale)
            scale = fabs(expected[i]);
    for (int64_t i = 0; i < count; i++) {
        double actual = element(tensor, i);
        if (actual != expected[i] && !(fabs(actual - expected[i]) <= tolerance * scale))
            fail_at(file, line, "%s[%lld of %lld] is %.9g, not within %.2g of %.9g", name,
                    (long long)i, (long long)count, actual, tolerance * scale, expected[i]);
    }
}
