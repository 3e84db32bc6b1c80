/* The GEMM core: every matrix product goes through here, in the context's mode. */
#ifndef ATTN_KERNELS_GEMM_H
#define ATTN_KERNELS_GEMM_H

#include "core/call.h"

/* A factor of a product: a stored matrix or its transpose. A right factor may come with a packed
 * copy, whose panels are `panel_stride` floats apart. */
struct operand {
    struct matrix stored;
    bool transposed;
    const float *panels;
    int64_t panel_stride;
    /* Read the panels from last to first. Weights that just overflow a cache mostly stay in it if
     * each step starts where the one before ended. The result is the same. */
    bool backward;
};

static inline struct operand plain(struct matrix m)
{
    return (struct operand){.stored = m};
}

static inline struct operand transposed(struct matrix m)
{
    return (struct operand){.stored = m, .transposed = true};
}

static inline int64_t operand_rows(struct operand x)
{
    return x.transposed ? x.stored.columns : x.stored.rows;
}

static inline int64_t operand_columns(struct operand x)
{
    return x.transposed ? x.stored.rows : x.stored.columns;
}

/* Slices of a factor. With panels, `first` of columns is a whole number of them. */
struct operand operand_slice_rows(struct operand x, int64_t first, int64_t count);
struct operand operand_slice_columns(struct operand x, int64_t first, int64_t count);

/* The floats that a packed right factor takes. */
int64_t packed_size(int64_t rows, int64_t columns);

/* A right factor with a packed copy, for several products to share: in the given memory on this
 * thread, or in scratch memory on all threads. */
struct operand pack_into(const struct worker *worker, float *panels, struct operand b);
struct operand pack_operand(struct worker *worker, struct operand b);

/* A row vector as the `start` of every row. NULL gives an absent start. */
static inline struct matrix as_bias(const float *bias)
{
    return (struct matrix){.data = (float *)bias};
}

/* c = start + a b. `start` may be absent, a bias, c itself, or another matrix of c's shape. */
void gemm(struct worker *worker, struct matrix c, struct operand a, struct operand b,
          struct matrix start);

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
