/* Arithmetic and activations along one row. */
#include "kernels/vector/functions.h"

static void scale(float *y, const float *x, float factor, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n)
        store(y + i, load(x + i, left) * factor, left);
}

static void add_scaled(float *y, const float *x, float factor, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n)
        store(y + i, multiply_add(load(x + i, left), splat(factor), load(y + i, left)), left);
}

static void scale_shift(float *y, float factor, float shift, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n)
        store(y + i, multiply_add(load(y + i, left), splat(factor), splat(shift)), left);
}

static float dot(const float *x, const float *y, int64_t n)
{
    vector total = splat(0);
    FOR_EACH_VECTOR (i, left, n)
        total = multiply_add(load(x + i, left), load(y + i, left), total);
    return sum_of(total);
}

static float sum(const float *x, int64_t n)
{
    vector total = splat(0);
    FOR_EACH_VECTOR (i, left, n)
        total += load(x + i, left);
    return sum_of(total);
}

static int32_t list_nonzero(int32_t *places, const float *words, int64_t n)
{
    int32_t count = 0;
    for (int64_t first = 0; first < n; first += 64) {
        uint64_t found = 0;
        FOR_EACH_VECTOR (i, left, lesser(64, n - first))
            found |= (uint64_t)bits_of((lane_mask)load(words + first + i, left) != 0) << i;
        for (; found; found &= found - 1)
            places[count++] = (int32_t)(first + __builtin_ctzll(found));
    }
    return count;
}

/* Each element's draw is a hash of its index and the key, the same on every instruction set. */
static void dropout(float *x, float rate, uint64_t key, int64_t n)
{
    int32_t threshold = (int32_t)(rate * 0x1p24F);
    float boost = 1 / (1 - rate);
    FOR_EACH_VECTOR (i, left, n) {
        lane_bits z = ((lane_bits)lane_numbers() + (uint32_t)i) * 0x9e3779b9U + (uint32_t)key;
        z = (z ^ z >> 16 ^ (uint32_t)(key >> 32)) * 0x85ebca6bU;
        z = (z ^ z >> 13) * 0xc2b2ae35U;
        lane_mask kept = (lane_mask)((z ^ z << 16) >> 8) >= threshold;
        store(x + i, choose(kept, load(x + i, left) * boost, splat(0)), left);
    }
}

static void tanh_forward(float *y, const float *x, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n)
        store(y + i, hyperbolic_tangent(load(x + i, left)), left);
}

static void tanh_backward(float *dy, const float *y, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n) {
        vector t = load(y + i, left);
        store(dy + i, load(dy + i, left) * (1.0F - t * t), left);
    }
}

static void relu(float *y, const float *x, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n)
        store(y + i, maximum(splat(0), load(x + i, left)), left);
}

static void relu_backward(float *dy, const float *y, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n)
        store(dy + i, choose(load(y + i, left) > 0.0F, load(dy + i, left), splat(0)), left);
}

static void maxout(float *y, const float *x, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n)
        store(y + i, maximum(load(x + n + i, left), load(x + i, left)), left);
}

/* Tied units share the gradient, as in PyTorch. */
static void maxout_backward(float *dx, const float *dy, const float *x, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n) {
        vector first = load(x + i, left);
        vector second = load(x + n + i, left);
        vector d = load(dy + i, left);
        vector d_first = choose(first > second, d, choose(first == second, d * 0.5F, splat(0)));
        store(dx + i, d_first, left);
        store(dx + n + i, d - d_first, left);
    }
}

void PER_ISA(install_rows)(struct kernels *table)
{
    table->scale = scale;
    table->add_scaled = add_scaled;
    table->scale_shift = scale_shift;
    table->dot = dot;
    table->sum = sum;
    table->list_nonzero = list_nonzero;
    table->dropout = dropout;
    table->tanh = tanh_forward;
    table->tanh_backward = tanh_backward;
    table->relu = relu;
    table->relu_backward = relu_backward;
    table->maxout = maxout;
    table->maxout_backward = maxout_backward;
}
