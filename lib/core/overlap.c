/* Whether strided views share memory. The exact question is NP-hard, so these tests are sufficient
 * ones: they accept packed, transposed and sliced arrays, and column blocks of one buffer. */
#include <stdlib.h>

#include "core/check.h"
#include "core/tensor.h"

struct interval {
    uintptr_t start, size; /* In bytes. */
};

/* The bytes a view covers, leaving out the axes that step by a multiple of a non-zero `period`. */
static struct interval footprint(const attn_tensor *tensor, int64_t period)
{
    int64_t size = (int64_t)type_size(tensor->type);
    struct interval bytes = {(uintptr_t)tensor->data, (uintptr_t)size};
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t step = tensor->strides[axis] * size;
        if (period && step % period == 0)
            continue;
        uintptr_t reach = (uintptr_t)(llabs(step) * (tensor->shape[axis] - 1));
        bytes.size += reach;
        bytes.start -= step < 0 ? reach : 0;
    }
    return bytes;
}

static bool are_apart(const attn_tensor *a, const attn_tensor *b)
{
    struct interval x = footprint(a, 0);
    struct interval y = footprint(b, 0);
    if (x.start + x.size <= y.start || y.start + y.size <= x.start)
        return true;
    /* Interleaved views are apart if, modulo some stride, their bytes are. */
    for (int axis = 0; axis < a->rank; axis++) {
        uintptr_t period = (uintptr_t)llabs(a->strides[axis]) * type_size(a->type);
        if (period == 0)
            continue;
        x = footprint(a, (int64_t)period);
        y = footprint(b, (int64_t)period);
        uintptr_t gap = (y.start % period + period - x.start % period) % period;
        if (x.size <= gap && gap + y.size <= period)
            return true;
    }
    return false;
}

/* Each axis must step over everything that the finer axes reach. */
static bool overlaps_itself(const attn_tensor *tensor)
{
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t step = llabs(tensor->strides[axis]);
        int64_t reach = 0;
        for (int other = 0; other < tensor->rank; other++) {
            if (other != axis && llabs(tensor->strides[other]) <= step)
                reach += llabs(tensor->strides[other]) * (tensor->shape[other] - 1);
        }
        if (tensor->shape[axis] > 1 && step <= reach)
            return true;
    }
    return false;
}

static bool is_empty(const attn_tensor *tensor)
{
    return !tensor || elements_of(tensor) == 0;
}

attn_status check_disjoint(int outputs, int count, const struct named_tensor *tensors)
{
    for (int i = 0; i < outputs; i++) {
        const struct named_tensor *output = &tensors[i];
        if (is_empty(output->tensor))
            continue;
        REQUIRE(!overlaps_itself(output->tensor), "%s: its elements overlap each other",
                output->name);
        for (int j = i + 1; j < count; j++) {
            const attn_tensor *other = tensors[j].tensor;
            if (is_empty(other) ||
                (j >= outputs && other == output->replaces && is_same_view(other, output->tensor)))
                continue;
            REQUIRE(are_apart(output->tensor, other), "%s: overlaps %s", output->name,
                    tensors[j].name);
        }
    }
    return ATTN_OK;
}
