#include <inttypes.h>

#include "core/check.h"
#include "core/tensor.h"
#include "kernels/gemm.h"
#include "kernels/kernels.h"

static struct operand operand_of(struct worker *worker, const attn_tensor *tensor)
{
    if (tensor->strides[0] == 1 && tensor->strides[1] != 1 && elements_of(tensor) > 0)
        return transposed(
            (struct matrix){tensor->data, tensor->shape[1], tensor->shape[0], tensor->strides[1]});
    return plain(input_rows(worker, tensor));
}

static void scaled_product(struct worker *worker, float alpha, struct operand a, struct operand b,
                           float beta, struct matrix c)
{
    for (int64_t i = 0; beta != 0 && beta != 1 && i < c.rows; i++)
        kernels->scale(row_of(c, i), row_of(c, i), beta, c.columns);
    if (alpha == 1) {
        gemm(worker, c, a, b, beta == 0 ? NO_MATRIX : c, NULL);
        return;
    }
    struct matrix product = beta == 0 ? c : scratch_matrix(worker, c.rows, c.columns);
    gemm(worker, product, a, b, NO_MATRIX, NULL);
    for (int64_t i = 0; i < c.rows; i++)
        (beta == 0 ? kernels->scale : kernels->add_scaled)(row_of(c, i), row_of(product, i), alpha,
                                                           c.columns);
}

attn_status attn_gemm(attn_context *context, float alpha, const attn_tensor *a,
                      const attn_tensor *b, float beta, const attn_tensor *c)
{
    TRY(check_tensor(a, "a", FLOATS, 2, 2));
    TRY(check_tensor(b, "b", FLOATS, 2, 2));
    REQUIRE(b->shape[0] == a->shape[1], "b: shape %s, but a has %" PRId64 " columns", SHAPE_OF(b),
            a->shape[1]);
    TRY(CHECK_SHAPE(c, "c", FLOATS, a->shape[0], b->shape[1]));
    TRY(CHECK_DISJOINT(1, {.name = "c", .tensor = c}, {.name = "a", .tensor = a},
                       {.name = "b", .tensor = b}));

    CALL_BEGIN(context, worker);
    struct matrix result = beta == 0 ? output_rows(worker, c) : input_rows(worker, c);
    scaled_product(worker, alpha, operand_of(worker, a), operand_of(worker, b), beta, result);
    rows_write(c, result);
    return call_end(context);
}
