/* Layer and RMS normalisation of one row. With z = (x - mean) / deviation and g = gain dy,
 *
 *   y = gain z + bias        dx = (g - mean g - z mean (g z)) / deviation
 */
#include "kernels/vector/vector.h"

struct moments {
    float mean, inverse_deviation;
};

/* Two passes: the squares' sum less the squared mean would cancel. */
TEMPLATE struct moments moments_of(const struct normalization *norm, const float *x)
{
    float width = (float)norm->width;
    vector total = splat(0);
    FOR_EACH_VECTOR (i, left, norm->centers ? norm->width : 0)
        total += load(x + i, left);
    float mean = sum_of(total) / width;
    vector squares = splat(0);
    FOR_EACH_VECTOR (i, left, norm->width) {
        vector centered = load_or(x + i, left, mean) - mean;
        squares = multiply_add(centered, centered, squares);
    }
    return (struct moments){mean, 1 / sqrtf(sum_of(squares) / width + norm->epsilon)};
}

static void normalize(const struct normalization *given, float *y, const float *x)
{
    const struct normalization norm = *given;
    struct moments m = moments_of(&norm, x);
    FOR_EACH_VECTOR (i, left, norm.width) {
        vector z = (load(x + i, left) - m.mean) * m.inverse_deviation;
        vector bias = norm.bias ? load(norm.bias + i, left) : splat(0);
        store(y + i, multiply_add(z, load(norm.gain + i, left), bias), left);
    }
}

static void normalize_backward(const struct normalization *given, float *dy, float *d_gain,
                               const float *x)
{
    const struct normalization norm = *given;
    struct moments m = moments_of(&norm, x);
    vector g_total = splat(0);
    vector gz_total = splat(0);
    FOR_EACH_VECTOR (i, left, norm.width) {
        vector z = (load(x + i, left) - m.mean) * m.inverse_deviation;
        vector g = load(dy + i, left) * load(norm.gain + i, left);
        store(d_gain + i, load(dy + i, left) * z, left);
        g_total += g;
        gz_total = multiply_add(g, z, gz_total);
    }
    float g_mean = norm.centers ? sum_of(g_total) / (float)norm.width : 0;
    float gz_mean = sum_of(gz_total) / (float)norm.width;
    FOR_EACH_VECTOR (i, left, norm.width) {
        vector z = (load(x + i, left) - m.mean) * m.inverse_deviation;
        vector g = load(dy + i, left) * load(norm.gain + i, left);
        store(dy + i, (g - g_mean - z * gz_mean) * m.inverse_deviation, left);
    }
}

void PER_ISA(install_norms)(struct kernels *table)
{
    table->normalize = normalize;
    table->normalize_backward = normalize_backward;
}
