/* The processes that train together. `attn` links ranks_single.c, and `attn-mpi` ranks_mpi.c.
 *
 * Every rank holds the whole corpus and model, takes its share of each batch, and makes the same
 * update from the summed gradients. Rank 0 alone reports and writes files. */
#ifndef TOOLS_TRAIN_RANKS_H
#define TOOLS_TRAIN_RANKS_H

#include "base/buffer.h"

struct ranks {
    int own;
    int count;
};

struct ranks ranks_start(void);
void ranks_finish(void);

/* Every rank must make these calls, in the same order. */
void ranks_sum_floats(float *values, int64_t count);
void ranks_sum_doubles(double *values, int count);

/* Gives every rank the bytes of rank 0. */
void ranks_broadcast(struct buffer *bytes);

#endif
