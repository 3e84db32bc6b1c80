/* SentencePiece, for C. */
#ifndef TOOLS_TEXT_TOKENIZER_H
#define TOOLS_TEXT_TOKENIZER_H

#include "base/buffer.h"

/* How a token shows that it starts a word. */
#define WORD_MARK "\xe2\x96\x81"

/* The first ids of the tokenizers that the command learns. */
enum {
    PAD_ID,
    UNKNOWN_ID,
    START_ID,
    END_ID,
    RESERVED_IDS
};

struct tokenizer;

/* Learns at most `vocabulary` tokens from sentences that each end in a newline, and appends the
 * model's bytes to `result`, or on failure the reason. `kind` is a SentencePiece model type. */
bool tokenizer_learn(struct text sentences, const char *kind, int32_t vocabulary,
                     struct buffer *result);

/* Returns NULL, with the reason in `error`, for bytes that SentencePiece rejects. */
struct tokenizer *tokenizer_load(struct text model, struct buffer *error);
void tokenizer_free(struct tokenizer *tokenizer);

int32_t tokenizer_size(const struct tokenizer *tokenizer);
struct text tokenizer_piece(const struct tokenizer *tokenizer, int32_t id);

/* The id of exactly this piece, or -1. */
int32_t tokenizer_find(const struct tokenizer *tokenizer, struct text piece);

/* Both append. */
void tokenizer_encode(const struct tokenizer *tokenizer, struct text text, struct ids *ids);
void tokenizer_decode(const struct tokenizer *tokenizer, const int32_t *ids, size_t count,
                      struct buffer *text);

#endif
