/* The BLAS at hand: what it is, and when it can be called. */
#ifndef ATTN_KERNELS_BLAS_H
#define ATTN_KERNELS_BLAS_H

#include <stdbool.h>

#include "kernels/gemm.h"

/* Whether the context's threads may each call it on a tile: it is safe from several threads, starts
 * none of its own, and has kernels as wide as the library's. */
bool blas_suits_tiles(void);

/* Whether a matrix can be described in the BLAS's terms. */
bool blas_accepts(struct matrix m);

/* c = a b, or c += a b, for accepted matrices with no empty axis. */
void blas_multiply(struct matrix c, struct operand a, struct operand b, bool accumulate);

#endif
