/* A low-rank update of one tensor: W + scale B A, merged as W is read. */
#ifndef ATTN_IMPORT_LOW_RANK_H
#define ATTN_IMPORT_LOW_RANK_H

#include "io/rows.h"

struct low_rank {
    const attn_file *file;
    const struct stored *a;          /* [rank, in]; NULL if nothing is added. */
    const struct stored *b;          /* [out, rank]; NULL for a bias, which gains scale A. */
    const struct stored *magnitudes; /* Optional: [out], the lengths that DoRA gives the rows. */
    bool is_transposed;              /* An embedding is [in, out]. */
    float scale;

    float *left, *right, *lengths; /* Once read: [rows, rank], [rank, columns] and [rows]. */
};

/* Reads the factors, and sets `edit` to merge them if there are any. */
attn_status low_rank_read(struct low_rank *self, struct rows_edit *edit);

void low_rank_free(struct low_rank *self);

#endif
