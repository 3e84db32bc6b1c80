/* What the products on integers share: how panels hold int8, and scaling floats to integers. */
#ifndef ATTN_VECTOR_INT8_H
#define ATTN_VECTOR_INT8_H

#include "kernels/vector/narrow.h"

typedef int8_t lane_bytes __attribute__((vector_size(LANES)));
typedef int16_t lane_shorts __attribute__((vector_size(2 * LANES)));

/* x86's instructions for bytes take one factor unsigned, so there a panel holds each weight plus
 * 128, which is its sign bit flipped. A sum then starts from what undoes that. */
enum {
    WEIGHT_BIAS = LANES >= 8 ? 128 : 0
};

#define WEIGHT_FLIPS (WEIGHT_BIAS * 0x01010101U)

static inline lane_bits signed_weights(vector words)
{
    return (lane_bits)words ^ WEIGHT_FLIPS;
}

static inline vector floats_of_bytes(const void *from)
{
#if LANES == 8 /* GCC would widen them by halves. */
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(from)));
#elif LANES == 16
    return __builtin_convertvector((lane_mask)_mm512_cvtepi8_epi32(_mm_loadu_si128(from)), vector);
#else
    lane_bytes bytes;
    memcpy(&bytes, from, sizeof bytes);
    return __builtin_convertvector(
        __builtin_convertvector(__builtin_convertvector(bytes, lane_shorts), lane_mask), vector);
#endif
}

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

/* Writes x as bytes, in whole vectors, and returns each lane's sum of them. */
static inline vector write_bytes(void *to, const float *x, int64_t n, struct scaling scaling)
{
    lane_mask total = {0};
    FOR_EACH_VECTOR (i, left, n) {
        lane_mask integers = integers_from(load(x + i, left), scaling);
        lane_bytes bytes = __builtin_convertvector(integers, lane_bytes);
        memcpy((char *)to + i, &bytes, sizeof bytes);
        total += integers;
    }
    return __builtin_convertvector(total, vector);
}

#endif
