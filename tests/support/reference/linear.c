#include <math.h>

#include "support/reference/reference.h"

double *affine(const double *weight, const double *bias, const double *x, int64_t rows,
               int64_t inputs, int64_t units)
{
    double *y = new_doubles(rows * units);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t unit = 0; unit < units; unit++) {
            double sum = bias ? bias[unit] : 0;
            for (int64_t i = 0; i < inputs; i++)
                sum += weight[unit * inputs + i] * x[row * inputs + i];
            y[row * units + unit] = sum;
        }
    return y;
}

static double activate(int32_t activation, const double *t, int64_t width)
{
    switch (activation) {
    case ATTN_ACTIVATION_TANH:
        return tanh(*t);
    case ATTN_ACTIVATION_RELU:
        return fmax(*t, 0);
    case ATTN_ACTIVATION_MAXOUT:
        return fmax(*t, t[width]);
    case ATTN_ACTIVATION_GELU:
        return *t * erfc(-*t / sqrt(2)) / 2;
    case ATTN_ACTIVATION_GELU_TANH:
        return *t * (1 + tanh(sqrt(2 / M_PI) * (*t + 0.044715 * pow(*t, 3)))) / 2;
    case ATTN_ACTIVATION_SILU:
        return *t * sigmoid(*t);
    default:
        return *t;
    }
}

double *reference_linear(struct scope scope, attn_linear_options options, const double *x,
                         int64_t rows)
{
    int64_t width = options.output_dim;
    bool gated = options.flags & ATTN_LINEAR_GATED;
    int64_t units = gated || options.activation == ATTN_ACTIVATION_MAXOUT ? 2 * width : width;
    const double *weight = parameter(scope, "weight", units * options.input_dim);
    const double *bias = parameter(scope, "bias", options.flags & ATTN_LINEAR_NO_BIAS ? 0 : units);
    const double *t = affine(weight, bias, x, rows, options.input_dim, units);
    double *y = new_doubles(rows * width);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t j = 0; j < width; j++)
            y[row * width + j] = activate(options.activation, &t[row * units + j], width) *
                                 (gated ? t[row * units + width + j] : 1);
    return y;
}
