/* The paper's batching: shuffle the pairs, sort some batches' worth at a time by length, cut them
 * into batches, and shuffle those. A batch is a pure function of a key and its number, so a place
 * in the training is two integers. */
#ifndef TOOLS_TRAIN_BATCHES_H
#define TOOLS_TRAIN_BATCHES_H

#include "train/corpus.h"
#include "train/ranks.h"

struct batches {
    const struct corpus *corpus;
    /* The pairs to use: a range of one fixed shuffle of the corpus, which can so be split. */
    int64_t first, pairs;
    int64_t size;        /* Pairs in a batch. */
    int64_t sorted;      /* Batches that are sorted together. */
    int64_t pass_tokens; /* The most that are run at once, padding included; 0 for any. */
};

/* One rank's pairs of a batch. They are run in several passes if they are long, since a pass's
 * memory grows with its tokens. */
struct share {
    const struct batches *batches;
    struct record *records;
    int64_t count, taken;
};

int64_t batches_count(const struct batches *batches);

/* The record of one of the pairs, from 0. */
struct record batches_record(const struct batches *batches, int64_t pair);

struct share batches_share(const struct batches *batches, uint64_t key, int64_t number,
                           struct ranks ranks);

/* Replaces `batch` with the pairs of the next pass, one at least; false if none is left. */
bool share_next(struct share *share, struct batch *batch);
void share_free(struct share *share);

#endif
