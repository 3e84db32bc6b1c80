#include <stdlib.h>

#include "kernel_arrays.h"

START_TEST(the_instruction_set_is_the_one_asked_for)
{
    const char *isa = getenv("ATTN_ISA");
    if (!isa)
        SKIP("ATTN_ISA is not set");
    ck_assert_str_eq(kernels->name, isa);
    ck_assert(kernels->lanes == 4 || !kernels->is_generic);
    ck_assert_str_eq(attn_context_isa(new_context(ATTN_GEMM_AUTO, 1)), isa);
}
END_TEST

static int64_t padded(int64_t columns)
{
    return round_up(columns, kernels->panel);
}

START_TEST(packing_lays_out_panels)
{
    draw_seed(_i);
    int64_t depth = draw_integer(1, 40), columns = draw_integer(1, 140), panel = kernels->panel;
    bool transposed = _i % 2;
    struct matrix b = transposed ? draw_matrix(columns, depth, 1) : draw_matrix(depth, columns, 1);
    int64_t written = round_up(columns, kernels->lanes);
    float *panels = fill(ZEROS(depth * padded(columns)), 7)->data;
    (transposed ? kernels->pack_transposed : kernels->pack)(panels, b);
    for (int64_t k = 0; k < depth; k++)
        for (int64_t j = 0; j < padded(columns); j++)
            ASSERT_NEAR(panels[(j / panel * depth + k) * panel + j % panel],
                        j >= written   ? 7
                        : j >= columns ? 0
                        : transposed   ? row_of(b, j)[k]
                                       : row_of(b, k)[j],
                        0);
}
END_TEST

START_TEST(a_transposed_copy_fills_its_rows)
{
    draw_seed(_i);
    struct matrix from = draw_matrix(1 + _i, draw_integer(1, 40), 1);
    int64_t room = round_up(from.rows, kernels->lanes);
    struct matrix whole = draw_matrix(from.columns, room, 1);
    kernels->copy_transposed(slice_columns(whole, 0, from.rows), from);
    for (int64_t j = 0; j < from.columns; j++)
        ASSERT_EACH(row_of(whole, j), from.rows, row_of(from, i)[j], 0);
    assert_gaps_untouched(whole);
}
END_TEST

static struct product draw_product(int64_t rows, int64_t columns, int64_t depth)
{
    bool transposed = draw_one_in(2);
    struct matrix a = transposed ? draw_matrix(depth, rows, 1) : draw_matrix(rows, depth, 1);
    struct matrix b = draw_matrix(depth, columns, 1);
    struct product p = {
        .c = draw_matrix(rows, columns, 1),
        .depth = depth,
        .a = a.data,
        .a_row = transposed ? 1 : a.stride,
        .a_step = transposed ? a.stride : 1,
        .b = b.data,
        .b_step = b.stride,
        .b_panel = kernels->panel,
    };
    if (draw_one_in(2)) {
        float *panels = fill(ZEROS(depth * padded(columns)), NAN)->data;
        kernels->pack(panels, b);
        p.b = panels;
        p.b_step = kernels->panel;
        p.b_panel = depth * kernels->panel;
        p.b_is_cold = draw_one_in(2);
    }
    return p;
}

START_TEST(multiply_matches_its_formula)
{
    draw_seed(_i);
    int64_t rows = 1 + _i % 30, columns = draw_integer(1, 280), panel = kernels->panel;
    struct product p = draw_product(rows, columns, draw_integer(1, 40));
    struct matrix starts[] = {
        NO_MATRIX, p.c, draw_matrix(rows, columns, 1), {draw_floats(columns, 1), rows, columns, 0}};
    struct matrix start = starts[draw_integer(0, 3)];
    p.start = start.data;
    p.start_stride = start.stride;
    p.factors = draw_one_in(3) ? draw_floats(rows, 1) : NULL;
    p.descending = draw_one_in(2);
    double *expected = new_doubles(rows * columns);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++) {
            double sum = start.data ? row_of(start, i)[j] : 0;
            for (int64_t k = 0; k < p.depth; k++)
                sum += (double)p.a[i * p.a_row + k * p.a_step] *
                       p.b[j / panel * p.b_panel + k * p.b_step + j % panel];
            expected[i * columns + j] = p.factors ? p.factors[i] * sum : sum;
        }
    FLOAT32_FORMAT->multiply(&p);
    ASSERT_EACH(expected, rows * columns, row_of(p.c, i / columns)[i % columns], 4e-6);
    assert_gaps_untouched(p.c);
}
END_TEST

START_TEST(multiply_gives_the_same_bits_however_it_is_cut)
{
    draw_seed(_i);
    int64_t rows = draw_integer(1, 30), columns = draw_integer(1, 200);
    struct product whole = draw_product(rows, columns, draw_integer(2, 300));
    FLOAT32_FORMAT->multiply(&whole);
    int64_t cut = draw_integer(1, (int)whole.depth - 1);
    for (int64_t row = 0; row < rows; row++) {
        struct product part = whole;
        part.c = draw_matrix(1, columns, 1);
        part.a += row * whole.a_row;
        part.depth = cut;
        FLOAT32_FORMAT->multiply(&part);
        part.a += cut * whole.a_step;
        part.b += cut * whole.b_step;
        part.depth = whole.depth - cut;
        part.start = part.c.data;
        FLOAT32_FORMAT->multiply(&part);
        ASSERT_EACH(part.c.data, columns, row_of(whole.c, row)[i], 0);
    }
}
END_TEST

START_TEST(dots_match_their_formula)
{
    draw_seed(_i);
    int64_t depth = 1 + _i;
    struct matrix a = draw_matrix(draw_integer(1, 9), depth, 1);
    struct matrix b = draw_matrix(draw_integer(1, 37), depth, 1);
    struct matrix c = draw_matrix(a.rows, b.rows, 1);
    kernels->dots(c, a, b);
    for (int64_t row = 0; row < a.rows; row++)
        ASSERT_EACH(
            row_of(c, row), b.rows,
            *affine(widen(row_of(b, i), depth), NULL, widen(row_of(a, row), depth), 1, depth, 1),
            3e-6);
    assert_gaps_untouched(c);
}
END_TEST

void add_tests(void)
{
    add_test(the_instruction_set_is_the_one_asked_for);
    add_loop_test(packing_lays_out_panels, 40);
    add_loop_test(a_transposed_copy_fills_its_rows, LENGTHS);
    add_loop_test(multiply_matches_its_formula, 180);
    add_loop_test(multiply_gives_the_same_bits_however_it_is_cut, 30);
    add_loop_test(dots_match_their_formula, LENGTHS);
}
