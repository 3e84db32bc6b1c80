/* The input of a decoder's step in a search. */
#ifndef ATTN_LAYERS_ROW_TOKENS_H
#define ATTN_LAYERS_ROW_TOKENS_H

#include <stdint.h>

/* What a step gives one source's rows: a token each, or to a single row several in turn. */
struct row_tokens {
    int32_t rows, span;
    const int32_t *parents; /* [rows]: the row of the step before that each continues. */
    const int32_t *tokens;  /* [rows * span] */
};

#endif
