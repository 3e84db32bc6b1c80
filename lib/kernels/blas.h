/* The BLAS at hand: what it is, and when it can be called. */
#ifndef ATTN_KERNELS_BLAS_H
#define ATTN_KERNELS_BLAS_H

#include <stdbool.h>

#include "core/matrix.h"

/* How many threads it gives a large product, or 0 if the automatic mode must leave it alone: it
 * could break a promise to the host, or has narrower kernels than the library. */
int blas_safe_threads(void);

/* Whether a matrix can be described in the BLAS's terms. */
bool blas_accepts(struct matrix m);

/* c = a b, or c += a b, for accepted matrices with no empty axis. */
void blas_multiply(struct matrix c, struct matrix a, bool a_transposed, struct matrix b,
                   bool b_transposed, bool accumulate);

#endif
