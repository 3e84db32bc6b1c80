/* Scaling floats to integers. */
#ifndef ATTN_VECTOR_INT8_H
#define ATTN_VECTOR_INT8_H

#include "kernels/vector/narrow.h"

typedef int8_t lane_bytes __attribute__((vector_size(LANES)));

/* x is about integer * scale, and the integer is x * inverse. */
struct scaling {
    float scale, inverse;
};

/* Takes the largest of x to `limit`. A run that is not finite gets zeros and a scale of NaN, and
 * one too small for its inverse to be finite counts as zero. */
TEMPLATE struct scaling scaling_of(const float *x, int64_t n, float limit)
{
    vector largest = splat(0);
    lane_mask exponents_full = {0};
    FOR_EACH_VECTOR (i, left, n) {
        lane_mask magnitude = (lane_mask)load(x + i, left) & 0x7fffffff;
        largest = maximum((vector)magnitude, largest);
        exponents_full |= magnitude >= 0x7f800000;
    }
    if (any_above((vector)(exponents_full & 0x3f800000), splat(0)))
        return (struct scaling){NAN, 0};
    float top = max_of(largest);
    return top < 0x1p-100F ? (struct scaling){0, 0} : (struct scaling){top / limit, limit / top};
}

/* To the nearest, whatever the rounding mode: weights are converted outside any call. */
static inline lane_mask integers_from(vector x, struct scaling scaling)
{
    if (scaling.inverse == 0)
        return (lane_mask){0};
    vector half = (vector)(((lane_bits)x & 0x80000000) | (lane_bits)splat(0.5F));
    return __builtin_convertvector(multiply_add(x, splat(scaling.inverse), half), lane_mask);
}

#endif
