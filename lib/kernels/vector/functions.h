/* The exponential, and the functions built on it. docs/performance.md states their errors. */
#ifndef ATTN_VECTOR_FUNCTIONS_H
#define ATTN_VECTOR_FUNCTIONS_H

#include "kernels/vector/vector.h"

/* Adding this to a small float rounds it to an integer, which lands in the low bits. */
#define ROUNDER 0x1.8p23F

#ifdef HAVE_SCALE_BY_POWER
#define EXP_FLOOR (-200.0F)
#else
#define EXP_FLOOR (-88.0F) /* Gives n = -127, whose bit pattern below is that of 0. */
/* x 2^n, for whole n from -127 to 127. */
static inline vector scale_by_power(vector x, vector n)
{
    return x * (vector)((lane_bits)(n + (ROUNDER + 127)) << 23);
}
#endif

/* Splits e^x as 2^n (1 + r p), where r = x - n ln 2 and p is the result: a minimax polynomial. */
static inline vector exp_parts(vector x, vector *n, vector *r)
{
    *n = multiply_add(x, splat(1.44269504F), splat(ROUNDER)) - ROUNDER;
    *r = multiply_add(*n, splat(-0.693359375F), x); /* Few bits, so that the product is exact. */
    *r = multiply_add(*n, splat(2.12194440e-4F), *r);
    vector p = multiply_add(splat(0.00831247785F), *r, splat(0.0418905508F));
    p = multiply_add(p, *r, splat(0.166671163F));
    p = multiply_add(p, *r, splat(0.499992288F));
    return multiply_add(p, *r, splat(1));
}

/* For x up to 88. -inf gives exactly 0, and NaN gives NaN. */
static inline vector exponential(vector x)
{
    vector n;
    vector r;
    vector p = exp_parts(maximum(splat(EXP_FLOOR), x), &n, &r);
    return scale_by_power(multiply_add(p, r, splat(1)), n);
}

/* e^x for x <= 0, as 2^n 2^f with n + f = x log2 e, in two thirds of the operations. Rounding costs
 * relative accuracy as x falls, no more than forming x as a score less the maximum already did. */
#ifdef HAVE_SCALE_BY_POWER
static inline vector softmax_exponential(vector x)
{
    vector t = x * 1.44269504F;
    vector f = fraction_of(t);
    vector p = multiply_add(splat(0.0018671305F), f, splat(0.00901702941F));
    p = multiply_add(p, f, splat(0.0557999138F));
    p = multiply_add(p, f, splat(0.24016445F));
    p = multiply_add(p, f, splat(0.693151312F));
    return scale_by_power(multiply_add(p, f, splat(1)), t);
}
#else
static inline vector softmax_exponential(vector x)
{
    x = maximum(splat(EXP_FLOOR), x);
    vector biased = multiply_add(x, splat(1.44269504F), splat(ROUNDER + 127));
    vector f = multiply_add(x, splat(1.44269504F), (ROUNDER + 127) - biased);
    vector p = multiply_add(splat(0.00132647273F), f, splat(0.00967151299F));
    p = multiply_add(p, f, splat(0.0555073358F));
    p = multiply_add(p, f, splat(0.240222424F));
    p = multiply_add(p, f, splat(0.693147004F));
    return multiply_add(p, f, splat(1)) * (vector)((lane_bits)biased << 23);
}
#endif

static inline vector sigmoid(vector x)
{
    return 1.0F / (1.0F + exponential(minimum(splat(88), -x)));
}

/* m / (m + 2) with m = e^2x - 1, formed so as to keep its relative accuracy near 0. */
static inline vector hyperbolic_tangent(vector x)
{
    vector n;
    vector r;
    vector p = exp_parts(minimum(splat(20), maximum(splat(-20), x + x)), &n, &r);
    vector power = scale_by_power(splat(1), n);
    vector m = multiply_add(power * r, p, power - 1.0F);
    return m / (m + 2.0F);
}

#endif
