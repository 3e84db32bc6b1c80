/* A checked copy of a parallel text on disk. Tokens are learnt from the text before it is encoded,
 * and a pipe cannot be read twice. */
#ifndef TOOLS_TRAIN_SPOOL_H
#define TOOLS_TRAIN_SPOOL_H

#include <stdio.h>

#include "text/pairs.h"

struct spool {
    const char *name; /* Of the source's file. */
    int64_t count;
    int64_t empty;       /* Pairs left out because a side was blank. */
    int64_t drifts_from; /* The line from which the sides' lengths do not go together, or 0. */
    int64_t bytes[SIDES];
    FILE *file;
    int64_t place;              /* Of the next pair to read. */
    struct buffer sides[SIDES]; /* The pair last read. */
};

/* Reads the whole text, or dies of what is wrong with it. With `keeps_lines`, pairs that have a
 * blank side stay, so that there is one for each line. */
void spool_fill(struct spool *spool, const struct pair_layout *layout, bool keeps_lines);

/* Appends a pair to a spool whose file is open. */
void spool_add(struct spool *spool, const struct text sides[SIDES]);

void spool_rewind(struct spool *spool);

/* Reads the next of the `count` pairs into `sides`, and returns its place. */
int64_t spool_next(struct spool *spool);

/* Makes the pair at such a place the next. */
void spool_seek(struct spool *spool, int64_t place);
void spool_free(struct spool *spool);

#endif
