/* Pairs of token ids on disk, read by their number. Memory does not grow with their count. */
#ifndef TOOLS_TRAIN_CORPUS_H
#define TOOLS_TRAIN_CORPUS_H

#include "base/batch.h"
#include "text/tokenizer.h"
#include "train/spool.h"

/* An entry of the index. */
struct record {
    int64_t offset;         /* In ids. The target follows the source. */
    int32_t lengths[SIDES]; /* With the end tokens. */
};

struct corpus {
    int64_t count;
    int64_t empty, overlong; /* Pairs left out. */
    uint32_t checksum;       /* Of the ids: tells whether two corpora are the same. */
    FILE *ids;
    FILE *index;
};

/* Encodes the text, leaving out pairs with no tokens or more than `max_length` on a side. */
void corpus_encode(struct corpus *corpus, struct spool *text,
                   struct tokenizer *const tokenizers[SIDES], int32_t max_length);
void corpus_free(struct corpus *corpus);

struct record corpus_record(const struct corpus *corpus, int64_t number);
void corpus_read(const struct corpus *corpus, const struct record *record, struct batch *batch);

#endif
