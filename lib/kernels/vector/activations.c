/* Activations whose backward pass needs their input, and gating. */
#include "kernels/vector/functions.h"

/* f(x) and f'(x). Inlining drops whichever goes unused. */
struct activated {
    vector value, slope;
};

/* x P(x). The normal distribution's tail is formula 26.2.17 of Abramowitz and Stegun. */
static inline struct activated gelu(vector x)
{
    vector t = 1.0F / multiply_add(maximum(x, -x), splat(0.2316419F), splat(1));
    vector series = multiply_add(t, splat(1.330274429F), splat(-1.821255978F));
    series = multiply_add(series, t, splat(1.781477937F));
    series = multiply_add(series, t, splat(-0.356563782F));
    series = multiply_add(series, t, splat(0.319381530F));
    vector density = exponential(x * x * -0.5F) * 0.39894228F;
    vector tail = density * series * t;
    vector p = choose(x < 0.0F, tail, 1.0F - tail);
    return (struct activated){x * p, multiply_add(x, density, p)};
}

/* x sigmoid(u), for a u whose own slope is given. */
static inline struct activated self_gated(vector x, vector u, vector du)
{
    vector s = sigmoid(u);
    return (struct activated){x * s, multiply_add(x * s * (1.0F - s), du, s)};
}

TEMPLATE struct activated apply(enum attn_activation f, vector x)
{
    switch (f) {
    case ATTN_ACTIVATION_TANH: {
        vector t = hyperbolic_tangent(x);
        return (struct activated){t, 1.0F - t * t};
    }
    case ATTN_ACTIVATION_RELU:
        return (struct activated){maximum(splat(0), x), choose(x > 0.0F, splat(1), splat(0))};
    case ATTN_ACTIVATION_GELU:
        return gelu(x);
    case ATTN_ACTIVATION_GELU_TANH: {
        /* (1 + tanh v) / 2 = sigmoid(2 v), with v = sqrt(2 / pi) (x + 0.044715 x^3) */
        vector square = minimum(splat(1e4F), x * x);
        return self_gated(x, x * multiply_add(square, splat(0.0713548163F), splat(1.59576912F)),
                          multiply_add(square, splat(0.214064449F), splat(1.59576912F)));
    }
    case ATTN_ACTIVATION_SILU:
        return self_gated(x, x, splat(1));
    default:
        return (struct activated){x, splat(1)};
    }
}

static void activate(enum attn_activation f, bool gated, float *y, const float *x, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n) {
        vector value = apply(f, load(x + i, left)).value;
        store(y + i, gated ? value * load(x + n + i, left) : value, left);
    }
}

static void activate_backward(enum attn_activation f, bool gated, float *dx, const float *dy,
                              const float *x, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n) {
        struct activated a = apply(f, load(x + i, left));
        vector d = load(dy + i, left);
        if (gated) {
            store(dx + n + i, d * a.value, left);
            d *= load(x + n + i, left);
        }
        store(dx + i, d * a.slope, left);
    }
}

void PER_ISA(install_activations)(struct kernels *table)
{
    table->activate = activate;
    table->activate_backward = activate_backward;
}
