/* Rounding to bfloat16, which is the high half of a float32. */
#ifndef ATTN_VECTOR_BFLOAT16_H
#define ATTN_VECTOR_BFLOAT16_H

#include "kernels/vector/narrow.h"

typedef uint16_t lane_halves __attribute__((vector_size(2 * LANES)));

/* To the nearest, and a tie to the even one. NaN stays NaN. The low half is zero. */
static inline lane_bits round_to_bfloat16(vector x)
{
    lane_bits bits = (lane_bits)x;
    lane_mask is_nan = (lane_mask)(bits & 0x7fffffff) > 0x7f800000;
    return (lane_bits)choose(is_nan, (vector)(bits | 0x400000),
                             (vector)(bits + 0x7fff + (bits >> 16 & 1))) &
           0xffff0000;
}

/* The same, packed. The processor's own instruction takes denormals for zero. */
static inline lane_halves halves_of(vector x)
{
#ifdef HAVE_BFLOAT16_INSTRUCTIONS
    return (lane_halves)_mm512_cvtneps_pbh(x);
#else
    return __builtin_convertvector(round_to_bfloat16(x) >> 16, lane_halves);
#endif
}

static inline float encode_bfloat16(void *to, const float *row, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n) {
        lane_halves halves = halves_of(load(row + i, left));
        copy_some((char *)to + 2 * i, &halves, 2 * round_up(left, 2), sizeof halves);
    }
    return 1;
}

#endif
