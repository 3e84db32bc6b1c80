/* The kernels of rows, softmaxes and activations. `_i` is the length. */
#include <stdio.h>

#include "kernel_arrays.h"

START_TEST(arithmetic)
{
    float *x = draw_floats(_i, 1), *y = draw_floats(_i, 1);
    const double *a = widen(x, _i), *b = widen(y, _i);
    double dot = 0, sum = 0;
    for (int i = 0; i < _i; i++) {
        dot += a[i] * b[i];
        sum += a[i];
    }
    ASSERT_NEAR(kernels->dot(x, y, _i), dot, 2e-6);
    ASSERT_NEAR(kernels->sum(x, _i), sum, 2e-6);
    kernels->add_scaled(y, x, 0.75F, _i);
    ASSERT_EACH(y, _i, b[i] + 0.75 * a[i], 2e-7);
    kernels->scale(y, x, -2, _i);
    ASSERT_EACH(y, _i, -2 * a[i], 0);
    kernels->scale(x, x, 4, _i);
    kernels->scale_shift(x, 0.125F, 1, _i);
    ASSERT_EACH(x, _i, a[i] / 2 + 1, 1e-7);
}
END_TEST

START_TEST(activations)
{
    float *x = draw_floats(2L * _i, 3), *y = draw_floats(_i, 1), *dy = draw_floats(_i, 1);
    const double *a = widen(x, 2L * _i), *d = widen(dy, _i);
    float *dx = draw_floats(2L * _i, 1);
    kernels->maxout(y, x, _i);
    ASSERT_EACH(y, _i, fmax(a[i], a[_i + i]), 0);
    kernels->maxout_backward(dx, dy, x, _i);
    ASSERT_EACH(dx, 2L * _i, a[i] > a[(i + _i) % (2L * _i)] ? d[i % _i] : 0, 0);

    x += _i;
    a += _i;
    kernels->tanh(y, x, _i);
    ASSERT_EACH(y, _i, tanh(a[i]), 3e-7);
    kernels->tanh_backward(dy, y, _i);
    ASSERT_EACH(dy, _i, d[i] / pow(cosh(a[i]), 2), 5e-7);
    d = widen(dy, _i);
    kernels->relu(x, x, _i);
    ASSERT_EACH(x, _i, fmax(a[i], 0), 0);
    kernels->relu_backward(dy, x, _i);
    ASSERT_EACH(dy, _i, a[i] > 0 ? d[i] : 0, 0);
}
END_TEST

START_TEST(a_maxout_tie_passes_the_gradient_once)
{
    float dx[2];
    kernels->maxout_backward(dx, (float[]){3}, (float[]){1, 1}, 1);
    ASSERT_NEAR(dx[0] + dx[1], 3, 0);
}
END_TEST

/* A NaN that vanished here would let a diverged model look healthy. */
START_TEST(activations_keep_nan)
{
    float y = 0;
    kernels->tanh(&y, (float[]){NAN}, 1);
    ck_assert(isnan(y));
    kernels->relu(&y, (float[]){NAN}, 1);
    ck_assert(isnan(y));
    ck_assert(isnan(kernels->exp_sum(NULL, (float[]){NAN}, 0, 1)));
}
END_TEST

START_TEST(max_and_first_above_find_every_place)
{
    float *x = fill(ZEROS(_i), NAN)->data;
    ASSERT_NEAR(kernels->max(x, _i), -INFINITY, 0);
    ASSERT_NEAR(kernels->first_above(x, -INFINITY, _i), _i, 0);
    for (int place = 0; place < _i; place++) {
        for (int i = 0; i < _i; i++)
            x[i] = i == place ? -1 : draw_one_in(3) ? NAN : -3 + draw_real(1);
        ASSERT_NEAR(kernels->max(x, _i), -1, 0);
        ASSERT_NEAR(kernels->first_above(x, -1, _i), _i, 0);
        x[_i - 1] = -1;
        ASSERT_NEAR(kernels->first_above(x, -1.5F, _i), place, 0);
    }
}
END_TEST

START_TEST(exp_sum_and_softmax_backward)
{
    float *x = draw_floats(_i, 2), *y = draw_floats(_i, 1), *dy = draw_floats(_i, 1);
    if (_i > 0)
        x[_i / 2] = -INFINITY;
    const double *a = widen(x, _i), *d = widen(dy, _i);
    double sum = 0;
    for (int i = 0; i < _i; i++)
        sum += exp(a[i] - 2);
    ASSERT_NEAR(kernels->exp_sum(NULL, x, 2, _i), sum, 5e-7 * sum);
    ASSERT_NEAR(kernels->exp_sum(y, x, 2, _i), sum, 5e-7 * sum);
    ASSERT_EACH(y, _i, exp(a[i] - 2), 5e-7 * exp(a[i] - 2));
    kernels->softmax_backward(dy, y, 0.25F, _i);
    ASSERT_EACH(dy, _i, y[i] * (d[i] - 0.25), 2e-7);
}
END_TEST

/* Rows of scores, of which some are all hidden, padded with -inf. */
static struct matrix draw_scores(int64_t rows, int64_t columns)
{
    int64_t stride = round_up(columns, kernels->lanes);
    struct matrix scores = {fill(ZEROS(rows * stride), -INFINITY)->data, rows, columns, stride};
    for (int64_t row = 0; row < rows; row++)
        for (int64_t j = draw_one_in(3) ? columns : 0; j < columns; j++)
            row_of(scores, row)[j] = draw_one_in(5) ? -INFINITY : draw_real(3);
    return scores;
}

START_TEST(a_running_softmax_adds_up)
{
    int64_t rows = 1 + _i % 19, columns = 1 + _i;
    float *maxima = fill(ZEROS(rows), -INFINITY)->data, *sums = ZEROS(rows)->data;
    float *shrinks = ZEROS(rows)->data;
    double *totals = new_doubles(rows);
    for (int block = 0; block < 3; block++) {
        struct matrix scores = draw_scores(rows, columns);
        const double *x = widen(scores.data, rows * scores.stride), *before = widen(maxima, rows);
        kernels->softmax_block(scores, maxima, sums, shrinks);
        for (int64_t row = 0; row < rows; row++, x += scores.stride) {
            double best = before[row];
            for (int64_t j = 0; j < columns; j++) {
                best = fmax(best, x[j]);
                totals[row] += exp(x[j]);
            }
            ASSERT_NEAR(maxima[row], best, 0);
            best = isinf(best) ? 0 : best;
            ASSERT_EACH(row_of(scores, row), columns, exp(x[i] - best), 4e-7);
            ASSERT_NEAR(sums[row] * exp(best), totals[row], 1e-6 * totals[row]);
            if (isfinite(before[row]))
                ASSERT_NEAR(shrinks[row], exp(before[row] - best), 4e-7);
            ASSERT_THAT(isfinite(shrinks[row]), "a shrink is not finite");
        }
    }
}
END_TEST

static const float *dropped_ones(float rate, uint64_t key, int64_t count)
{
    float *x = fill(ZEROS(count), 1)->data;
    kernels->dropout(x, rate, key, count);
    return x;
}

START_TEST(dropout_is_fair_and_repeatable)
{
    const int count = 40001;
    float rate = 0.125F * (float)_i;
    uint64_t key = 0x123456789abcdefU * (uint64_t)(_i + 1);
    const float *x = dropped_ones(rate, key, count), *other = dropped_ones(rate, ~key, count);
    const float *start = dropped_ones(rate, key, 37);
    ASSERT_EACH(start, 37, x[i], 0);
    ASSERT_EACH(x, count, x[i] == 0 ? 0 : 1 / (1.0 - rate), 1e-6);
    double zeros = 0, with_neighbour = 0, with_other = 0;
    for (int i = 1; i < count; i++) {
        zeros += x[i] == 0;
        with_neighbour += x[i] == 0 && x[i - 1] == 0;
        with_other += x[i] == 0 && other[i] == 0;
    }
    double tolerance = _i ? 0.012 : 0; /* Four standard deviations. */
    ASSERT_NEAR(zeros / count, rate, tolerance);
    ASSERT_NEAR(with_neighbour / count, rate * rate, tolerance);
    ASSERT_NEAR(with_other / count, rate * rate, tolerance);
}
END_TEST

enum {
    SWEEP = 1 << 18
};

static void exp_kernel(float *y, const float *x, int64_t n)
{
    kernels->exp_sum(y, x, 0, n);
}

/* The reset gate of a GRU whose state is 1. */
static void sigmoid_kernel(float *y, const float *x, int64_t n)
{
    float *input = ZEROS(3 * n)->data;
    floats_copy(input, x, n);
    kernels->gru_reset(&(struct gates){.width = n,
                                       .input = input,
                                       .recurrent = ZEROS(3 * n)->data,
                                       .extra = y,
                                       .hidden = fill(ZEROS(n), 1)->data});
}

/* The greatest relative error, over magnitudes from 1e-30 to `limit` of both signs: half of them
 * evenly spaced, and half evenly in their logarithms. */
static double worst_error(const char *name, void (*kernel)(float *, const float *, int64_t),
                          double (*exact)(double), double limit)
{
    float *x = ZEROS(SWEEP)->data, *y = ZEROS(SWEEP)->data;
    for (int i = 0; i < SWEEP; i++) {
        double share = (i + 1.0) / SWEEP;
        x[i] = (float)((i & 1 ? -limit : limit) * (i & 2 ? share : pow(1e-32, share)));
    }
    kernel(y, x, SWEEP);
    double worst = 0;
    for (int i = 0; i < SWEEP; i++) {
        ASSERT_THAT(isfinite(y[i]), "%s(%g) is %g", name, x[i], y[i]);
        worst = fmax(worst, fabs(y[i] / exact(x[i]) - 1));
    }
    printf("# %s on %s: relative error %.2e\n", name, kernels->name, worst);
    return worst;
}

START_TEST(the_approximations_are_accurate)
{
    ASSERT_NEAR(worst_error("exp", exp_kernel, exp, 87), 0, 2.5e-7);
    ASSERT_NEAR(worst_error("tanh", kernels->tanh, tanh, 12), 0, 1e-6);
    ASSERT_NEAR(worst_error("sigmoid", sigmoid_kernel, sigmoid, 87), 0, 3.5e-7);
}
END_TEST

START_TEST(the_softmaxs_exponential_loses_accuracy_only_as_weights_vanish)
{
    float *y = ZEROS(SWEEP)->data;
    for (int i = 0; i < SWEEP; i++)
        y[i] = -87.0F * (float)i / SWEEP;
    kernels->exp_scaled(y, 0, 1, SWEEP);
    for (int i = 0; i < SWEEP; i++) {
        double x = -87.0F * (float)i / SWEEP;
        ASSERT_NEAR(y[i] / exp(x), 1, 2.5e-7 - 8e-8 * x);
    }
}
END_TEST

START_TEST(the_approximations_saturate)
{
    const float x[] = {-INFINITY, -3e38F, -1e4F, -200, 200, 1e4F, 3e38F, INFINITY};
    float y[COUNT_OF(x)];
    exp_kernel(y, x, 4);
    ASSERT_EACH(y, 4, 0, 0);
    kernels->tanh(y, x, COUNT_OF(x));
    ASSERT_EACH(y, COUNT_OF(x), i < 4 ? -1 : 1, 0);
    sigmoid_kernel(y, x, COUNT_OF(x));
    ASSERT_EACH(y, COUNT_OF(x), i < 4 ? 0 : 1, 2e-38);
}
END_TEST

START_TEST(gelu_and_silu_are_accurate)
{
    enum {
        COUNT = 40001
    };
    enum attn_activation f = ATTN_ACTIVATION_GELU + _i;
    float *x = ZEROS(COUNT)->data, *y = ZEROS(COUNT)->data;
    for (int i = 0; i < COUNT; i++)
        x[i] = (float)(2 * i - COUNT) / 2000;
    x[0] = -1e30F;
    x[1] = 1e30F;
    kernels->activate(f, false, y, x, COUNT);
    for (int i = 0; i < COUNT; i++) {
        double t = x[i];
        double share = f == ATTN_ACTIVATION_GELU ? erfc(-t / sqrt(2)) / 2
                       : f == ATTN_ACTIVATION_SILU
                           ? sigmoid(t)
                           : (1 + tanh(sqrt(2 / M_PI) * (t + 0.044715 * t * t * t))) / 2;
        ASSERT_NEAR(y[i], t * share, 4e-7 * fmin(fabs(t), fmax(t, 4)));
    }
}
END_TEST

START_TEST(at_least_k_are_above_below_best)
{
    draw_seed(_i);
    int64_t n = draw_integer(1, 3000), above = 0;
    int32_t k = draw_integer(1, 31);
    float *x = draw_floats(n, 5);
    x[draw_integer(0, (int)n - 1)] = NAN;
    float threshold = kernels->below_best(x, n, k);
    for (int64_t i = 0; i < n; i++)
        above += x[i] > threshold;
    ck_assert(n < 64 ? threshold == -INFINITY : above >= k);
    ck_assert(n < 1000 || above <= 2 * k + 8);
}
END_TEST

void add_tests(void)
{
    add_loop_test(at_least_k_are_above_below_best, 40);
    add_loop_test(gelu_and_silu_are_accurate, 3);
    add_loop_test(arithmetic, LENGTHS);
    add_loop_test(activations, LENGTHS);
    add_test(a_maxout_tie_passes_the_gradient_once);
    add_test(activations_keep_nan);
    add_loop_test(max_and_first_above_find_every_place, LENGTHS);
    add_loop_test(exp_sum_and_softmax_backward, LENGTHS);
    add_loop_test(a_running_softmax_adds_up, LENGTHS);
    add_loop_test(dropout_is_fair_and_repeatable, 8);
    add_test(the_approximations_are_accurate);
    add_test(the_softmaxs_exponential_loses_accuracy_only_as_weights_vanish);
    add_test(the_approximations_saturate);
}
