/* vector.h's primitives for AVX2 with FMA. */
#ifndef ATTN_VECTOR_AVX2_H
#define ATTN_VECTOR_AVX2_H

#include <immintrin.h>

static inline __m256i first_lanes(int64_t count)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

static inline vector load_part(const float *from, int64_t count)
{
    return _mm256_maskload_ps(from, first_lanes(count));
}

static inline void store_part(float *to, vector x, int64_t count)
{
    _mm256_maskstore_ps(to, first_lanes(count), x);
}

static inline vector splat(float x)
{
    return _mm256_set1_ps(x);
}

static inline vector multiply_add(vector a, vector b, vector c)
{
    return _mm256_fmadd_ps(a, b, c);
}

/* A tile leaves one register free. Given the choice of the instruction's three forms, compilers
 * move sums about until one lands in memory. */
#define HAVE_ADD_PRODUCT
static inline void add_product(vector *sum, vector a, vector b)
{
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(*sum) : "x"(a), "x"(b));
}

static inline void add_pair_products(lane_mask *sum, lane_mask a, lane_mask b)
{
    lane_mask products;
    __asm__ volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                     : "+x"(*sum), "=&x"(products)
                     : "x"(a), "x"(b));
}

static inline vector maximum(vector a, vector b)
{
    return _mm256_max_ps(a, b);
}

static inline vector minimum(vector a, vector b)
{
    return _mm256_min_ps(a, b);
}

static inline vector square_root(vector x)
{
    return _mm256_sqrt_ps(x);
}

/* The estimate instruction differs between vendors; division is exact, and about as fast. */
static inline vector half_minus_reciprocal(vector x)
{
    return 0.5F - 1.0F / x;
}

static inline bool any_above(vector x, vector threshold)
{
    return _mm256_movemask_ps(_mm256_cmp_ps(x, threshold, _CMP_GT_OQ)) != 0;
}

static inline uint32_t bits_of(lane_mask mask)
{
    return (uint32_t)_mm256_movemask_ps((vector)mask);
}

static inline float sum_of(vector x)
{
    quad q = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    q += _mm_movehl_ps(q, q);
    return q[0] + q[1];
}

static inline float max_of(vector x)
{
    quad q = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    q = _mm_max_ps(q, _mm_movehl_ps(q, q));
    return _mm_cvtss_f32(_mm_max_ss(q, _mm_movehdup_ps(q)));
}

static inline quad sums_of(const vector x[4])
{
    vector ab = _mm256_unpacklo_ps(x[0], x[1]) + _mm256_unpackhi_ps(x[0], x[1]);
    vector cd = _mm256_unpacklo_ps(x[2], x[3]) + _mm256_unpackhi_ps(x[2], x[3]);
    vector all = _mm256_shuffle_ps(ab, cd, 0x44) + _mm256_shuffle_ps(ab, cd, 0xee);
    return _mm256_castps256_ps128(all) + _mm256_extractf128_ps(all, 1);
}

#define HAVE_TRANSPOSE
static inline __attribute__((always_inline)) void transpose(vector square[LANES])
{
    vector quarters[LANES];
    UNROLL
    for (int i = 0; i < LANES; i += 4) {
        vector low[] = {_mm256_unpacklo_ps(square[i], square[i + 1]),
                        _mm256_unpacklo_ps(square[i + 2], square[i + 3])};
        vector high[] = {_mm256_unpackhi_ps(square[i], square[i + 1]),
                         _mm256_unpackhi_ps(square[i + 2], square[i + 3])};
        quarters[i] = _mm256_shuffle_ps(low[0], low[1], 0x44);
        quarters[i + 1] = _mm256_shuffle_ps(low[0], low[1], 0xee);
        quarters[i + 2] = _mm256_shuffle_ps(high[0], high[1], 0x44);
        quarters[i + 3] = _mm256_shuffle_ps(high[0], high[1], 0xee);
    }
    UNROLL
    for (int i = 0; i < 4; i++) {
        square[i] = _mm256_permute2f128_ps(quarters[i], quarters[i + 4], 0x20);
        square[i + 4] = _mm256_permute2f128_ps(quarters[i], quarters[i + 4], 0x31);
    }
}

#endif
