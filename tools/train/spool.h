/* A checked copy of a parallel text on disk. Tokens are learnt from the text before it is encoded,
 * and a pipe cannot be read twice. */
#ifndef TOOLS_TRAIN_SPOOL_H
#define TOOLS_TRAIN_SPOOL_H

#include <stdio.h>

#include "text/pairs.h"

struct spool {
    const char *name; /* Of the source's file. */
    int64_t count;
    int64_t empty; /* Pairs left out because a side was blank. */
    int64_t bytes[SIDES];
    FILE *file;
    struct buffer sides[SIDES]; /* The pair last read. */
};

/* Reads the whole text, or dies of what is wrong with it. */
void spool_fill(struct spool *spool, const struct pair_layout *layout);
void spool_rewind(struct spool *spool);

/* Reads the next of the `count` pairs into `sides`. */
void spool_next(struct spool *spool);
void spool_free(struct spool *spool);

#endif
