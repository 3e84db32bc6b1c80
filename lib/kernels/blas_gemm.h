/* Which products go to the BLAS, and how they are cut up for it. */
#ifndef ATTN_KERNELS_BLAS_GEMM_H
#define ATTN_KERNELS_BLAS_GEMM_H

#include "kernels/operand.h"

/* Whether c = a b goes to the BLAS, in the context's mode. */
bool belongs_to_blas(const struct worker *worker, struct matrix c, struct operand b);

/* gemm(), for such a product with no empty axis. */
void blas_gemm(struct worker *worker, struct matrix c, struct operand a, struct operand b,
               struct matrix start);

#endif
