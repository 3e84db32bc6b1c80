/* The GEMM core: every matrix product goes through here, in the context's mode. */
#ifndef ATTN_KERNELS_GEMM_H
#define ATTN_KERNELS_GEMM_H

#include "kernels/operand.h"

/* A row vector as the `start` of every row. NULL gives an absent start. */
static inline struct matrix as_bias(const float *bias)
{
    return (struct matrix){.data = (float *)bias};
}

/* c = start + a b. `start` may be absent, a bias, c itself, or another matrix of c's shape. Unless
 * `rounding` is NULL, float32 factors are multiplied in bfloat16. */
void gemm(struct worker *worker, struct matrix c, struct operand a, struct operand b,
          struct matrix start, const struct rounding *rounding);

/* The same on this thread, for a narrow b and rows that prepare_rows() gave. */
void narrow_product(struct matrix c, struct matrix a, struct operand b, struct matrix start);

/* Has this thread's coming tile products fetch `m` into the cache, before what was wanted earlier.
 */
void want_soon(struct worker *worker, struct matrix m);

/* The same as gemm() on this thread, for tiles that are in its cache. It packs nothing, so a
 * transposed b should be packed already unless a has few rows. Each row of c is then multiplied by
 * its entry of `factors`, unless that is NULL. */
void gemm_tile_scaled(struct worker *worker, struct matrix c, struct operand a, struct operand b,
                      struct matrix start, const float *factors);

static inline void gemm_tile(struct worker *worker, struct matrix c, struct operand a,
                             struct operand b, struct matrix start)
{
    gemm_tile_scaled(worker, c, a, b, start, NULL);
}

#endif
