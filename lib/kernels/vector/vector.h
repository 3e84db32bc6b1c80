/* The thin layer that every kernel is written over. The build sets ISA and LANES.
 *
 * Arithmetic uses C's operators. Each instruction set's header adds:
 *   load_part, store_part    the first `count` lanes only; the others load as zero
 *   splat, multiply_add, square_root
 *   maximum, minimum         which give their second operand if either is NaN
 *   half_minus_reciprocal    0.5 - 1 / x, for x >= 1
 *   any_above                whether any lane exceeds a threshold
 *   sum_of, max_of, sums_of  reductions of one vector, or of four at once
 *   bits_of                  a bit for each lane of a mask
 *   add_pair_products        adds to each 32-bit lane the products of its two 16-bit halves
 *   interleave               a0 b0 a1 b1 ..., as two vectors; or else a whole transpose
 */
#ifndef ATTN_VECTOR_VECTOR_H
#define ATTN_VECTOR_VECTOR_H

#include <math.h>

#include "core/arithmetic.h"
#include "kernels/kernels.h"

#define UNROLL _Pragma("GCC unroll 16")
/* For templates: functions whose constant arguments choose loop counts and registers. */
#define TEMPLATE static inline __attribute__((always_inline))

/* For a function that passes templates by pointer, which an unoptimized build cannot inline. */
#define FLATTEN __attribute__((flatten))

/* For what callers guarantee, and the static analyser cannot see. */
#define ASSUME(invariant) ((invariant) ? (void)0 : __builtin_unreachable())

#define JOIN(name, isa) name##_##isa
#define JOIN_EXPANDED(name, isa) JOIN(name, isa)
#define PER_ISA(name) JOIN_EXPANDED(name, ISA)

/* AVX-512 has 32 registers to hold a tile in; the others have 16. */
enum {
    PANEL_VECTORS = LANES == 16 ? 4 : 2,
    PANEL = PANEL_VECTORS * LANES
};

typedef float vector __attribute__((vector_size(4 * LANES)));
typedef float unaligned_vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t lane_mask __attribute__((vector_size(4 * LANES)));
typedef uint32_t lane_bits __attribute__((vector_size(4 * LANES)));
typedef float quad __attribute__((vector_size(16)));

static inline vector choose(lane_mask condition, vector yes, vector no)
{
    return (vector)((condition & (lane_mask)yes) | (~condition & (lane_mask)no));
}

#if defined(__AVX512DQ__) && LANES == 16
#include "kernels/vector/avx512.h"
#elif defined(__AVX2__) && defined(__FMA__) && LANES == 8
#include "kernels/vector/avx2.h"
#else
#include "kernels/vector/baseline.h"
#endif

#ifndef HAVE_ADD_PRODUCT
static inline void add_product(vector *sum, vector a, vector b)
{
    *sum = multiply_add(a, b, *sum);
}
#endif

static inline vector load_all(const float *from)
{
    return *(const unaligned_vector *)from;
}

static inline void store_all(float *to, vector x)
{
    *(unaligned_vector *)to = x;
}

/* `left` is how many elements remain in the array, so these also serve its last, partial vector. */
static inline vector load(const float *from, int64_t left)
{
    return __builtin_expect(left >= LANES, 1) ? load_all(from) : load_part(from, left);
}

static inline void store(float *to, vector x, int64_t left)
{
    if (__builtin_expect(left >= LANES, 1))
        store_all(to, x);
    else
        store_part(to, x, left);
}

static inline void store_quad(float *to, quad x, int64_t left)
{
    if (__builtin_expect(left >= 4, 1)) {
        memcpy(to, &x, sizeof x);
        return;
    }
    for (int i = 0; i < 3 && i < left; i++)
        to[i] = x[i];
}

static inline lane_mask lane_numbers(void)
{
    static const int32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    lane_mask lanes;
    memcpy(&lanes, numbers, sizeof lanes);
    return lanes;
}

/* load(), with `fill` in the lanes past the end. */
static inline vector load_or(const float *from, int64_t left, float fill)
{
    if (__builtin_expect(left >= LANES, 1))
        return load_all(from);
    return choose(lane_numbers() < (int32_t)left, load_part(from, left), splat(fill));
}

#define FOR_EACH_VECTOR(i, left, n)                                                                \
    for (int64_t i = 0, left = (n); (left) > 0; (i) += LANES, (left) -= LANES) /* NOLINT */

void PER_ISA(install)(struct kernels *table);
void PER_ISA(install_products)(struct kernels *table);
void PER_ISA(install_packing)(struct kernels *table);
void PER_ISA(install_rows)(struct kernels *table);
void PER_ISA(install_softmax)(struct kernels *table);
void PER_ISA(install_additive)(struct kernels *table);
void PER_ISA(install_gates)(struct kernels *table);
void PER_ISA(install_activations)(struct kernels *table);
void PER_ISA(install_norms)(struct kernels *table);
void PER_ISA(install_scattered)(struct kernels *table);
void PER_ISA(install_bfloat16)(struct kernels *table);
void PER_ISA(install_bfloat16_dot)(struct kernels *table);
void PER_ISA(install_int4)(struct kernels *table);
void PER_ISA(install_int4_dot)(struct kernels *table);
void PER_ISA(install_int8)(struct kernels *table);
void PER_ISA(install_int8_by_input)(struct kernels *table);
void PER_ISA(install_int8_bytes)(struct kernels *table);
void PER_ISA(install_int8_dot)(struct kernels *table);
void PER_ISA(install_optimizers)(struct kernels *table);

#endif
