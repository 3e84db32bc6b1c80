/* A decoder's steps, one token at a time.
 *
 * Keys and values stay where their step wrote them, and a row reaches its past through a list of
 * pointers. So reordering a beam copies only those lists, and rows that share a beginning share its
 * memory. A source's keys and values are projected once, for all of its rows. */
#ifndef ATTN_TRANSFORMER_PAST_H
#define ATTN_TRANSFORMER_PAST_H

#include "layers/transformer/sentences.h"

struct past {
    struct attender attender;
    const struct stack *stack;
    struct sentences sources;
    /* A token's keys and values, for every layer: [layers, 2, attention_width()]. */
    const float **source_rows;        /* [sources.rows] */
    const float **rows, **spare_rows; /* [most_rows, capacity]: each row's past, then its own. */
    int64_t most_rows, capacity, length;

    /* The step at hand. */
    const int32_t *items;
    struct matrix bias;
    struct matrix
        weights; /* Optional [most_rows, longest source]: receives the aligning weights. */
};

/* Starts from the encoder's pass. All that a past holds is scratch memory, and each step takes
 * more. */
void past_start(struct worker *worker, struct past *self, const struct stack *decoder,
                const struct sentence_pass *source, int64_t most_rows);

/* Makes row i continue row parents[i], or at first begin, with room for one more token. */
void past_extend(struct worker *worker, struct past *self, const int32_t *parents, int64_t count);

/* Runs the decoder on those rows' tokens, and returns their states in scratch memory. */
struct matrix past_step(struct worker *worker, struct past *self, const int32_t *tokens,
                        const int32_t *items, int64_t count);

#endif
