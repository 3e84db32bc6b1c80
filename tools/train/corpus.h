/* Pairs of token ids on disk, read by their number. Memory does not grow with their count. */
#ifndef TOOLS_TRAIN_CORPUS_H
#define TOOLS_TRAIN_CORPUS_H

#include "base/batch.h"
#include "text/translator.h"
#include "train/spool.h"

/* An entry of the index. */
struct record {
    int64_t offset;         /* In ids. The target follows the source. */
    int64_t place;          /* Of its text, in the spool. */
    uint64_t source_hash;   /* Of the source's ids. */
    int32_t lengths[SIDES]; /* With the end tokens. */
};

struct corpus {
    int64_t count;
    int64_t empty, overlong; /* Pairs left out. */
    int64_t truncated;
    uint32_t checksum; /* Of the ids: tells whether two corpora are the same. */
    bool borrows_ids;  /* It is a part of another corpus. */
    FILE *ids;
    FILE *index;
};

/* Continues a CRC-32 over 32-bit words, the same on hosts of either byte order. */
uint32_t checksum_words(uint32_t checksum, const void *words, size_t count);

struct encoding {
    const attn_translator *translator;
    attn_text_options options;
    int32_t max_length; /* Of a side, without its end token. */
    bool truncates;     /* A longer source is cut to that. */
};

/* Encodes the text, leaving out pairs that have a side with no text, or one that is too long. */
void corpus_encode(struct corpus *corpus, struct spool *text, const struct encoding *encoding);
void corpus_free(struct corpus *corpus);

/* To read the records in order: rewind, and then take the next `count` times. */
void corpus_rewind(const struct corpus *corpus);
struct record corpus_next(const struct corpus *corpus);

struct record corpus_record(const struct corpus *corpus, int64_t number);
void corpus_read(const struct corpus *corpus, const struct record *record, struct batch *batch);

#endif
