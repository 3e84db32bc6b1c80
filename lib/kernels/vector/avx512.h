/* vector.h's primitives for AVX-512. */
#ifndef ATTN_VECTOR_AVX512_H
#define ATTN_VECTOR_AVX512_H

#include <immintrin.h>

static inline __mmask16 first_lanes(int64_t count)
{
    return (__mmask16)((1U << count) - 1);
}

static inline vector load_part(const float *from, int64_t count)
{
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

static inline void store_part(float *to, vector x, int64_t count)
{
    _mm512_mask_storeu_ps(to, first_lanes(count), x);
}

static inline vector splat(float x)
{
    return _mm512_set1_ps(x);
}

static inline vector multiply_add(vector a, vector b, vector c)
{
    return _mm512_fmadd_ps(a, b, c);
}

static inline void add_pair_products(lane_mask *sum, lane_mask a, lane_mask b)
{
    *sum += (lane_mask)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}

static inline vector maximum(vector a, vector b)
{
    return _mm512_max_ps(a, b);
}

static inline vector minimum(vector a, vector b)
{
    return _mm512_min_ps(a, b);
}

static inline vector square_root(vector x)
{
    return _mm512_sqrt_ps(x);
}

/* One Newton step on the 14-bit estimate, with the subtraction folded in. */
static inline vector half_minus_reciprocal(vector x)
{
    vector estimate = _mm512_rcp14_ps(x);
    return multiply_add(estimate, multiply_add(x, estimate, splat(-2)), splat(0.5F));
}

#define HAVE_SCALE_BY_POWER
static inline vector scale_by_power(vector x, vector n)
{
    return _mm512_scalef_ps(x, n);
}

/* x less its floor, which is what scale_by_power() drops of it; 0 for an infinity. */
static inline vector fraction_of(vector x)
{
    return _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}

static inline bool any_above(vector x, vector threshold)
{
    return _mm512_cmp_ps_mask(x, threshold, _CMP_GT_OQ) != 0;
}

static inline uint32_t bits_of(lane_mask mask)
{
    return _mm512_movepi32_mask((__m512i)mask);
}

static inline float sum_of(vector x)
{
    return _mm512_reduce_add_ps(x);
}

static inline float max_of(vector x)
{
    return _mm512_reduce_max_ps(x);
}

static inline quad sums_of(const vector x[4])
{
    vector ab = _mm512_unpacklo_ps(x[0], x[1]) + _mm512_unpackhi_ps(x[0], x[1]);
    vector cd = _mm512_unpacklo_ps(x[2], x[3]) + _mm512_unpackhi_ps(x[2], x[3]);
    vector all = _mm512_shuffle_ps(ab, cd, 0x44) + _mm512_shuffle_ps(ab, cd, 0xee);
    __m256 half = _mm512_castps512_ps256(all) + _mm512_extractf32x8_ps(all, 1);
    return _mm256_castps256_ps128(half) + _mm256_extractf128_ps(half, 1);
}

static inline void interleave(vector a, vector b, vector *low, vector *high)
{
    __m512i order = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    *low = _mm512_permutex2var_ps(a, order, b);
    *high = _mm512_permutex2var_ps(a, _mm512_add_epi32(order, _mm512_set1_epi32(8)), b);
}

#endif
