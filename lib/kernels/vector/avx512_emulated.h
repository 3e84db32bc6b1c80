/* For tests on a processor without AVX-512: its intrinsics and VNNI's, in AVX2. The option
 * emulate_avx512 puts this before each kernel. SIMDe has most; those that its 0.7 lacks follow. */
#ifndef ATTN_VECTOR_AVX512_EMULATED_H
#define ATTN_VECTOR_AVX512_EMULATED_H

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <math.h>
#include <simde/x86/avx512.h>

static inline simde__m512 emulated_masked_load(simde__mmask16 mask, const float *from)
{
    simde__m512 x = {0};
    for (int i = 0; i < 16; i++)
        x[i] = mask >> i & 1 ? from[i] : 0;
    return x;
}

static inline void emulated_masked_store(float *to, simde__mmask16 mask, simde__m512 x)
{
    for (int i = 0; i < 16; i++) {
        if (mask >> i & 1)
            to[i] = x[i];
    }
}

/* As wrong as the instruction may be: by up to 2^-14 of the result. */
static inline simde__m512 emulated_reciprocal(simde__m512 x)
{
    return simde_mm512_castsi512_ps(
        simde_mm512_and_si512(simde_mm512_castps_si512(1 / x), simde_mm512_set1_epi32(~0x1ff)));
}

/* Only for rounding down. The difference is rounded down too, and so stays below 1. */
static inline simde__m512 emulated_fraction(simde__m512 x, int rounding)
{
    if (rounding != (_MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC))
        __builtin_trap();
    for (int i = 0; i < 16; i++) {
        float fraction = isinf(x[i]) ? 0 : x[i] - floorf(x[i]);
        x[i] = fraction == 1 ? 0x1.fffffep-1F : fraction;
    }
    return x;
}

static inline float emulated_reduction(simde__m512 x, int is_sum)
{
    for (int half = 8; half > 0; half /= 2) {
        for (int i = 0; i < half; i++)
            x[i] = is_sum ? x[i] + x[i + half] : x[i] > x[i + half] ? x[i] : x[i + half];
    }
    return x[0];
}

/* The instruction adds the odd product first, and rounds after each. */
static inline simde__m512 emulated_pair_products(simde__m512 sum, simde__m512i a, simde__m512i b)
{
    simde__m512i high = simde_mm512_set1_epi32((int32_t)0xffff0000);
    sum = simde_mm512_fmadd_ps((simde__m512)(a & high), (simde__m512)(b & high), sum);
    return simde_mm512_fmadd_ps((simde__m512)simde_mm512_slli_epi32(a, 16),
                                (simde__m512)simde_mm512_slli_epi32(b, 16), sum);
}

/* To nearest, ties to even, with denormals as zero. */
static inline simde__m256i emulated_bfloat16(simde__m512 x)
{
    simde__m256i_private halves;
    for (int i = 0; i < 16; i++) {
        uint32_t bits = simde__m512_to_private(x).u32[i];
        bits = isnan(x[i])               ? bits | 0x400000
               : fabsf(x[i]) < 0x1p-126F ? bits & 0x80000000
                                         : bits + 0x7fff + (bits >> 16 & 1);
        halves.u16[i] = bits >> 16;
    }
    return simde__m256i_from_private(halves);
}

static inline simde__m512i emulated_widening(simde__m128i bytes)
{
    simde__m512i_private wide;
    for (int i = 0; i < 16; i++)
        wide.i32[i] = simde__m128i_to_private(bytes).i8[i];
    return simde__m512i_from_private(wide);
}

#undef __m512bh
#undef _mm256_dpbusd_avx_epi32
#undef _mm512_cvtepi8_epi32
#undef _mm512_cvtneps_pbh
#undef _mm512_dpbf16_ps
#undef _mm512_extractf32x8_ps
#undef _mm512_madd_epi16
#undef _mm512_mask_storeu_ps
#undef _mm512_maskz_loadu_ps
#undef _mm512_rcp14_ps
#undef _mm512_reduce_add_ps
#undef _mm512_reduce_max_ps
#undef _mm512_reduce_ps
#define __m512bh simde__m512i /* NOLINT */
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm512_cvtepi8_epi32 emulated_widening
#define _mm512_cvtneps_pbh emulated_bfloat16
#define _mm512_dpbf16_ps emulated_pair_products
#define _mm512_extractf32x8_ps(x, half) (simde__m512_to_private(x).m256[half])
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define _mm512_mask_storeu_ps emulated_masked_store
#define _mm512_maskz_loadu_ps emulated_masked_load
#define _mm512_rcp14_ps emulated_reciprocal
#define _mm512_reduce_add_ps(x) emulated_reduction(x, 1)
#define _mm512_reduce_max_ps(x) emulated_reduction(x, 0)
#define _mm512_reduce_ps emulated_fraction

#define __AVX512DQ__ 1 /* vector.h chooses avx512.h by this. */

#endif
