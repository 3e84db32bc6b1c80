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
    int64_t size;   /* Pairs in a batch. */
    int64_t sorted; /* Batches that are sorted together. */
};

int64_t batches_count(const struct batches *batches);

/* The record of one of the pairs, from 0. */
struct record batches_record(const struct batches *batches, int64_t pair);

/* Replaces `batch` with this rank's share of one; false if that share is empty. */
bool batches_read(const struct batches *batches, uint64_t key, int64_t number, struct ranks ranks,
                  struct batch *batch);

#endif
