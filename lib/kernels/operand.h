/* The factors of a product, and their packing. */
#ifndef ATTN_KERNELS_OPERAND_H
#define ATTN_KERNELS_OPERAND_H

#include "kernels/kernels.h"

/* A factor of a product: a stored matrix or its transpose. A right factor may be packed, into
 * panels that are `panel_stride` words apart. Of packed weights, `stored` has only the shape. */
struct operand {
    struct matrix stored;
    const struct weight_format *format; /* Of the panels. */
    const float *panels;
    int64_t panel_stride;
    const float *scales; /* For each column, if the format has them. */
    /* If not 0, these are int8 weights that lie input by input, so many words apart. Each has a
     * signed byte for every column, and a panel is just a run of those. */
    int64_t input_stride;
    int32_t skipped; /* The elements of the first word that come before the first row. */
    bool transposed;
    bool follows_relu; /* Weights whose left factor may be mostly zeros. */
    /* Read the panels from last to first. Weights that just overflow a cache mostly stay in it if
     * each step starts where the one before ended. The result is the same. */
    bool descending;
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

static inline bool is_narrow(struct operand x)
{
    return x.panels && x.format->group_bits > 0;
}

/* Slices of a factor. With panels, `first` of columns is a whole number of them. */
struct operand operand_slice_rows(struct operand x, int64_t first, int64_t count);
struct operand operand_slice_columns(struct operand x, int64_t first, int64_t count);

/* The columns of the panels from `first` up to `end`. */
struct operand operand_slice_panels(struct operand x, int64_t first, int64_t end);

/* Turns a format's words into those that its panels hold, or back. */
void flip_words(const struct weight_format *format, struct matrix words);

/* Copies rows of int8 words to or from the columns from `first` of weights that lie by input. */
void move_by_input(struct operand weights, int64_t first, struct matrix words, bool writes);

/* The floats that a packed right factor takes. */
int64_t packed_size(int64_t rows, int64_t columns);

/* A right factor [rows, columns] of which there are only the panels, and after them any scales:
 * the words that it takes, a view of them, and their filling from a stored factor on this thread.
 */
int64_t packed_words(const struct weight_format *format, int64_t rows, int64_t columns);
struct operand packed_operand(const struct weight_format *format, const float *words, int64_t rows,
                              int64_t columns);
void fill_packed(struct worker *worker, struct operand to, struct operand from);

/* A right factor with a packed copy, for several products to share: in the given memory on this
 * thread, or in scratch memory on all threads and with gemm()'s rounding. */
struct operand pack_into(const struct worker *worker, float *panels, struct operand b);
struct operand pack_operand(struct worker *worker, struct operand b,
                            const struct rounding *rounding);

/* The rows of `a` as the product with narrow weights `b` reads them, in scratch memory. */
struct matrix prepare_rows(struct worker *worker, struct operand a, struct operand b);

/* Writes the transpose of packed weights, in float32, on all threads. */
void unpack_into(struct worker *worker, struct matrix to, struct operand b);

/* Packed weights as a stored float32 matrix, in scratch memory. Any other factor stays as it is. */
struct operand unpack_operand(struct worker *worker, struct operand b);

#endif
