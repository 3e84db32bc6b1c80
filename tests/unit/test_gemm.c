#include <math.h>

#include "support/trials/trial.h"

static attn_tensor *transposed(const attn_tensor *matrix)
{
    attn_tensor *view = RESHAPE(matrix, matrix->shape[1], matrix->shape[0]);
    view->strides[0] = matrix->strides[1];
    view->strides[1] = matrix->strides[0];
    return view;
}

static void check_gemm(attn_context *context, int64_t m, int64_t n, int64_t k)
{
    float alpha = (float)DRAW_FROM(2, 2, -1, 0) / 2, beta = (float)DRAW_FROM(0, 0, 2, -3) / 2;
    describe_case("%d by %d by %d, alpha %g, beta %g", (int)m, (int)n, (int)k, alpha, beta);
    attn_tensor *a = scattered_copy(RANDOM(m, k)), *b = scattered_copy(RANDOM(k, n));
    attn_tensor *c = scattered_copy(RANDOM(m, n)), *broadcast = draw_one_in(2) ? a : b;
    if (draw_one_in(5))
        broadcast->strides[draw_integer(0, 1)] = 0;
    double *expected = affine(doubles_of(transposed(b)), NULL, doubles_of(a), m, k, n);
    for (int64_t i = 0; i < m * n; i++)
        expected[i] = alpha * expected[i] + beta * element(c, i);
    ASSERT_OK(attn_gemm(context, alpha, a, b, beta, beta == 0 ? fill(c, NAN) : c));
    ASSERT_CLOSE(c, expected, 3e-6);
}

START_TEST(small_and_empty_products)
{
    attn_context *context = start_case(_i);
    int64_t m = draw_integer(0, 20), n = draw_integer(0, 70);
    check_gemm(context, m, n, draw_integer(0, 20));
}
END_TEST

static const int64_t block_sizes[][3] = {
    {1, 1100, 530}, {5, 771, 259}, {13, 300, 270}, {251, 270, 33},
    {490, 17, 300}, {700, 1, 600}, {1, 1, 3001},   {65, 67, 777},
};

START_TEST(products_that_cross_blocks)
{
    const int64_t *size = block_sizes[_i / GEMM_MODES % COUNT_OF(block_sizes)];
    check_gemm(start_case(_i), size[0], size[1], size[2]);
}
END_TEST

/* Large enough for the automatic mode to choose the BLAS. (a b) x is held to a (b x). */
START_TEST(a_large_product)
{
    const int64_t m = 1025, n = 1031, k = 1027;
    attn_tensor *a = RANDOM(m, k), *b = RANDOM(k, n), *c = ZEROS(m, n);
    ASSERT_OK(attn_gemm(new_context(_i, 2), 1, a, b, 0, c));
    const double *x = doubles_of(RANDOM(n));
    const double *actual = affine(doubles_of(c), NULL, x, 1, n, m);
    const double *expected =
        affine(doubles_of(a), NULL, affine(doubles_of(b), NULL, x, 1, n, k), 1, k, m);
    for (int64_t i = 0; i < m; i++)
        ASSERT_NEAR(actual[i], expected[i], 1e-3);
}
END_TEST

START_TEST(deterministic_bits_ignore_threads_rows_and_layout)
{
    const int64_t *size = block_sizes[_i];
    attn_tensor *a = RANDOM(size[0], size[2]), *b = RANDOM(size[2], size[1]);
    attn_tensor *whole = ZEROS(size[0], size[1]), *again = ZEROS(size[0], size[1]);
    ASSERT_OK(attn_gemm(new_context(ATTN_GEMM_DETERMINISTIC, 1), 1, a, b, 0, whole));
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 3);
    ASSERT_OK(attn_gemm(context, 1, scattered_copy(a), scattered_copy(b), 0, again));
    ASSERT_IDENTICAL(again, whole);
    attn_tensor *row = ZEROS(1, size[1]);
    ASSERT_OK(attn_gemm(context, 1, narrow(a, 0, size[0] - 1, 1), b, 0, row));
    ASSERT_IDENTICAL(row, narrow(whole, 0, size[0] - 1, 1));
}
END_TEST

void add_tests(void)
{
    add_loop_test(small_and_empty_products, 210);
    add_loop_test(products_that_cross_blocks, 2 * GEMM_MODES * COUNT_OF(block_sizes));
    add_loop_test(a_large_product, GEMM_MODES);
    add_loop_test(deterministic_bits_ignore_threads_rows_and_layout, COUNT_OF(block_sizes));
}
