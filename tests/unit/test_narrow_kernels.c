/* The bfloat16 and int8 formats against plain C, on whichever products the processor has. */
#include <fenv.h>
#include <float.h>

#include "kernel_arrays.h"
#include "kernels/operand.h"

static const struct weight_format *format_of(int index)
{
    return &kernels->formats[index % 2 ? ATTN_PRECISION_INT8 : ATTN_PRECISION_BFLOAT16];
}

/* AVX2's bytes, in which eight inputs share a budget, and so not even 1 is exact. They are known by
 * their layout: a scale, and six words for every four. */
static bool shares_a_budget(const struct weight_format *format)
{
    return format->has_scales && format->prepared_words(4) == 7;
}

static double nearest_bfloat16(double x)
{
    int exponent;
    double fraction = frexp(x, &exponent);
    return ldexp(nearbyint(fraction * 256), exponent - 8);
}

static double largest_of(const float *x, int64_t n)
{
    float largest = 0; /* With a double, GCC 12 for aarch64 crashes. */
    for (int64_t i = 0; i < n; i++)
        largest = fmaxf(largest, fabsf(x[i]));
    return largest;
}

static float *copy_of(const float *x, int64_t n)
{
    return memcpy(ZEROS(n)->data, x, (size_t)n * sizeof *x);
}

START_TEST(a_row_is_rounded_to_the_nearest_in_place)
{
    draw_seed(_i);
    const struct weight_format *format = format_of(_i);
    int64_t n = 1 + _i / 2,
            skipped = draw_integer(0, (int)lesser(n - 1, (1 << format->group_bits) - 1));
    float *x = draw_floats(n, 3);
    x[0] = 1 + 0x1p-8F; /* A tie. */
    float *row = copy_of(x, n);
    fesetround(DRAW_FROM(FE_TONEAREST, FE_UPWARD, FE_DOWNWARD));
    float scale = format->encode(row, row, n);
    fesetround(FE_TONEAREST);
    for (int64_t i = n << (2 - format->group_bits); i < 4 * words_in(format, n); i++)
        ck_assert_int_eq(((char *)row)[i], 0);
    format->decode(row, (char *)row + (skipped << (2 - format->group_bits)), n - skipped, scale);
    if (format->has_scales) {
        ASSERT_NEAR(scale, largest_of(x, n) / 127, 1e-8);
        ASSERT_EACH(row, n - skipped, x[skipped + i], 0.5001 * scale);
    } else {
        ASSERT_EACH(row, n - skipped, nearest_bfloat16(x[skipped + i]), 0);
    }
}
END_TEST

/* c = start + a w^T. `w` is left holding the values that the format keeps. */
static void multiply(const struct weight_format *format, struct matrix c, struct matrix a,
                     struct matrix w, struct matrix start)
{
    int64_t depth = words_in(format, w.columns), padded = round_up(w.rows, kernels->panel);
    float *panels = ZEROS(depth * padded)->data, *scales = ZEROS(padded)->data;
    for (int64_t j = 0; j < w.rows; j++)
        scales[j] = format->encode(row_of(w, j), row_of(w, j), w.columns);
    kernels->pack_transposed(panels, slice_columns(w, 0, depth));
    flip_words(format, matrix_of(panels, 1, depth * padded));
    for (int64_t j = 0; j < w.rows; j++)
        format->decode(row_of(w, j), row_of(w, j), w.columns, scales[j]);
    int64_t words = format->prepared_words(depth);
    float *prepared = fill(ZEROS(a.rows * words), NAN)->data;
    for (int64_t i = 0; i < a.rows; i++)
        format->prepare(prepared + i * words, row_of(a, i), a.columns);
    struct product product = {.c = c,
                              .depth = depth,
                              .a = prepared,
                              .a_row = words,
                              .b = panels,
                              .b_panel = depth * kernels->panel,
                              .start = start.data,
                              .start_stride = start.stride,
                              .scales = scales};
    format->multiply(&product);
}

static double dot_of(const float *x, const float *y, int64_t n)
{
    double sum = 0;
    for (int64_t k = 0; k < n; k++)
        sum += (double)x[k] * y[k];
    return sum;
}

/* Replaces the inputs with what the format rounds them to, as a product with 1s shows. */
static void round_inputs(const struct weight_format *format, struct matrix a)
{
    struct matrix ones = draw_matrix(a.columns, a.columns, 0),
                  rounded = draw_matrix(a.rows, a.columns, 1);
    for (int64_t j = 0; j < a.columns; j++)
        row_of(ones, j)[j] = 1;
    multiply(format, rounded, a, ones, NO_MATRIX);
    matrix_copy(a, rounded);
}

/* Inputs of -1, 0 and 1 lose nothing, or else what they lose is known. So the sums must be right to
 * float32. */
START_TEST(products_match_their_formula)
{
    draw_seed(_i);
    int64_t rows = 1 + _i / 2 % 15, columns = draw_integer(1, 140);
    int64_t depth = _i % 7 ? draw_integer(1, 80) : draw_integer(500, 1100);
    struct matrix a = draw_matrix(rows, depth, 1), w = draw_matrix(columns, depth, 1),
                  c = draw_matrix(rows, columns, 1);
    for (int64_t i = 0; i < rows * depth; i++)
        row_of(a, i / depth)[i % depth] = (float)draw_integer(-1, 1);
    struct matrix starts[] = {
        NO_MATRIX, c, draw_matrix(rows, columns, 1), {draw_floats(columns, 1), rows, columns, 0}};
    struct matrix start = starts[draw_integer(0, 3)];
    double *first = new_doubles(rows * columns);
    for (int64_t i = 0; start.data && i < rows * columns; i++)
        first[i] = row_of(start, i / columns)[i % columns];
    multiply(format_of(_i), c, a, w, start);
    if (shares_a_budget(format_of(_i)))
        round_inputs(format_of(_i), a);
    for (int64_t row = 0; row < rows; row++)
        ASSERT_EACH(row_of(c, row), columns,
                    first[row * columns + i] + dot_of(row_of(a, row), row_of(w, i), depth),
                    4e-6 + 1e-7 * (double)depth);
    assert_gaps_untouched(c);
}
END_TEST

/* These inputs are not rounded. The weights are written in two parts, and read back whole. */
START_TEST(products_by_input_match_their_formula)
{
    draw_seed(_i);
    const struct weight_format *int8 = format_of(1);
    int64_t rows = 1 + _i % 5, columns = draw_integer(1, 300), depth = draw_integer(1, 90);
    int64_t padded = round_up(columns, kernels->panel), part = draw_integer(0, (int)columns);
    struct matrix a = draw_matrix(rows, depth, 1), w = draw_matrix(columns, depth, 1),
                  c = draw_matrix(rows, columns, 1), start = draw_matrix(rows, columns, 1);
    struct matrix words = slice_columns(w, 0, words_in(int8, depth));
    struct operand b = {.panels = ZEROS(words.columns * padded)->data, .input_stride = padded / 4};
    float *scales = ZEROS(padded)->data;
    for (int64_t j = 0; j < columns; j++)
        scales[j] = int8->encode(row_of(w, j), row_of(w, j), depth);
    move_by_input(b, 0, slice_rows(words, 0, part), true);
    move_by_input(b, part, slice_rows(words, part, columns - part), true);
    struct matrix read = draw_matrix(columns, words.columns, 1);
    move_by_input(b, 0, read, false);
    for (int64_t j = 0; j < columns; j++) {
        ck_assert_mem_eq(row_of(read, j), row_of(w, j), (size_t)words.columns * sizeof(float));
        int8->decode(row_of(w, j), row_of(w, j), depth, scales[j]);
    }
    int32_t *places = RANDOM_INTEGERS(0, 0, rows, depth + 1)->data;
    for (int64_t i = 0; i < rows; i++) {
        kernels->relu(row_of(a, i), row_of(a, i), depth);
        places[i * (depth + 1)] =
            kernels->list_nonzero(places + i * (depth + 1) + 1, row_of(a, i), depth);
    }
    kernels->multiply_by_input(&(struct product){.c = c,
                                                 .a = a.data,
                                                 .a_row = a.stride,
                                                 .b = b.panels,
                                                 .b_step = b.input_stride,
                                                 .start = _i % 2 ? start.data : NULL,
                                                 .start_stride = start.stride,
                                                 .scales = scales,
                                                 .places = places,
                                                 .places_row = depth + 1});
    for (int64_t row = 0; row < rows; row++)
        ASSERT_EACH(row_of(c, row), columns,
                    _i % 2 * row_of(start, row)[i] + dot_of(row_of(a, row), row_of(w, i), depth),
                    1e-5);
    assert_gaps_untouched(c);
}
END_TEST

/* Half a step of eight bits over the input's 32 neighbours, or of sixteen over its row. With a
 * budget, half of what its eight sum to over 250, or their largest pair over 126. */
static double input_bound(const struct weight_format *format, const float *x, int64_t n, int64_t i)
{
    double floor = largest_of(x, n) / 65000.0, sum = 0, pair = 0;
    if (!shares_a_budget(format))
        return fmax(floor, largest_of(x + i / 32 * 32, lesser(32, n - i / 32 * 32)) / 253);
    for (int64_t j = i / 16 * 16 + (i & 2); j < lesser(i / 16 * 16 + 16, n); j += 4) {
        double both = fabsf(x[j]) + (j + 1 < n ? fabsf(x[j + 1]) : 0);
        sum += both;
        pair = fmax(pair, both);
    }
    return floor / 8 + fmax(sum / 499, pair / 251);
}

/* An outlier spoils no more than its neighbours. */
START_TEST(inputs_are_rounded_within_their_bound)
{
    draw_seed(_i);
    int64_t depth = draw_integer(100, 700);
    struct matrix a = draw_matrix(1, depth, 1), w = draw_matrix(depth, depth, 0),
                  c = draw_matrix(1, depth, 1);
    a.data[draw_integer(0, (int)depth - 1)] = 300;
    for (int64_t j = 0; j < depth; j++)
        row_of(w, j)[j] = 1;
    multiply(format_of(_i), c, a, w, NO_MATRIX);
    ASSERT_EACH(c.data, depth, a.data[i], input_bound(format_of(_i), a.data, depth, i));
}
END_TEST

/* The inputs are all alike, or come in pairs or alone among zeros. */
START_TEST(the_largest_sums_neither_saturate_nor_wrap)
{
    int64_t depth = 4099, run = (const int[]){16, 2, 1}[_i / 8], count = 0;
    float sign = _i / 4 % 2 ? -1 : 1;
    struct matrix a = matrix_of(ZEROS(depth)->data, 1, depth), c = draw_matrix(1, 2, 1);
    for (int64_t k = 0; k < depth; count += k++ % 16 < run)
        a.data[k] = k % 16 < run ? sign : 0;
    struct matrix w = matrix_of(fill(ZEROS(2 * depth), 1)->data, 2, depth);
    kernels->scale(row_of(w, 1), row_of(w, 1), -1, depth);
    multiply(format_of(_i), c, a, w, NO_MATRIX);
    ASSERT_EACH(c.data, 2, (i ? -sign : sign) * (double)count,
                shares_a_budget(format_of(_i)) ? count / 62.0 : 0.02);
}
END_TEST

/* From int8 weights that are whole multiples of a step, so that 4 bits lose nothing of them. The
 * inputs are drawn, or are all as large as they can be with the signs of the first column. */
START_TEST(coarse_products_are_as_near_as_their_inputs)
{
    if (!kernels->int4.multiply)
        return;
    draw_seed(_i);
    const struct weight_format *format = &kernels->int4, *int8 = format_of(1);
    int64_t rows = 1 + _i % 13, columns = draw_integer(1, kernels->panel),
            depth = draw_integer(1, 1200);
    struct matrix a = draw_matrix(rows, depth, 1), w = draw_matrix(columns, depth, 0),
                  c = draw_matrix(rows, columns, 1);
    struct matrix words = draw_matrix(columns, words_in(int8, depth), 0);
    float *means = draw_floats(depth, 0), *ones = fill(ZEROS(depth), 1)->data;
    float *scales = ZEROS(kernels->panel)->data, *steps = ZEROS(kernels->panel)->data;
    for (int64_t j = 0; j < columns; j++) {
        for (int64_t k = 0; k < depth; k++)
            row_of(w, j)[k] = k == 0 || j == 0 ? 7 : (float)draw_integer(-7, 7);
        scales[j] = int8->encode(row_of(words, j), row_of(w, j), depth);
    }
    for (int64_t k = 0; _i % 2 && k < depth; k++)
        a.data[k] = 1;
    float *panel = ZEROS(words.columns * kernels->panel)->data,
          *coarse = ZEROS(words_in(format, depth) * kernels->panel)->data;
    flip_words(int8, words);
    kernels->pack_transposed(panel, words);
    kernels->coarsen(coarse, steps, &(struct coarsening){panel, scales, depth, means, ones});
    int64_t stride = format->prepared_words(words_in(format, depth));
    float *prepared = fill(ZEROS(rows * stride), NAN)->data;
    for (int64_t i = 0; i < rows; i++)
        format->prepare(prepared + i * stride, row_of(a, i), depth);
    format->multiply(&(struct product){.c = c,
                                       .depth = words_in(format, depth),
                                       .a = prepared,
                                       .a_row = stride,
                                       .b = coarse,
                                       .scales = steps});
    for (int64_t row = 0; row < rows; row++)
        ASSERT_EACH(row_of(c, row), columns, dot_of(row_of(a, row), row_of(w, i), depth),
                    0.25 * sqrt((double)depth) +
                        0.03 * fabs(dot_of(row_of(a, row), row_of(w, i), depth)));
    assert_gaps_untouched(c);
}
END_TEST

START_TEST(zeros_extremes_and_what_is_not_finite_stay_in_their_rows)
{
    const float specials[] = {0, 1e-37F, 1e37F, INFINITY, NAN};
    struct matrix a = draw_matrix(6, 40, 0), w = draw_matrix(4, 40, 0), c = draw_matrix(6, 4, 1);
    for (int64_t i = 0; i < 6; i++)
        row_of(a, i)[37] = i < 5 ? specials[i] : 2;
    const float weights[] = {0, 0.5F, NAN, -INFINITY};
    for (int64_t j = 0; j < 4; j++)
        row_of(w, j)[37] = weights[j];
    multiply(format_of(_i), c, a, w, NO_MATRIX);
    for (int64_t i = 0; i < 6; i++)
        for (int64_t j = 0; j < 4; j++) {
            double expected = (double)row_of(a, i)[37] * weights[j];
            if (isfinite(expected))
                ASSERT_NEAR(row_of(c, i)[j], expected, 1e-30 + fabs(expected) / 250);
            else
                ck_assert(!isfinite(row_of(c, i)[j]));
        }
}
END_TEST

void add_tests(void)
{
    add_loop_test(a_row_is_rounded_to_the_nearest_in_place, 2 * LENGTHS);
    add_loop_test(products_match_their_formula, 120);
    add_loop_test(products_by_input_match_their_formula, 30);
    add_loop_test(inputs_are_rounded_within_their_bound, 12);
    add_loop_test(the_largest_sums_neither_saturate_nor_wrap, 24);
    add_loop_test(coarse_products_are_as_near_as_their_inputs, 52);
    add_loop_test(zeros_extremes_and_what_is_not_finite_stay_in_their_rows, 4);
}
