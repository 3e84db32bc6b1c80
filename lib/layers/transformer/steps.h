/* A decoder's step in a search: the rows of several sources, each at a position of its own. */
#ifndef ATTN_TRANSFORMER_STEPS_H
#define ATTN_TRANSFORMER_STEPS_H

#include "layers/transformer/kv_cache.h"

struct source_step {
    struct kv_cache *cache;
    struct row_tokens input;
    /* Optional [tokens, source length]: receives the aligning weights. Or, with a list of heads,
     * those of each side by side. */
    struct matrix weights;
    const int32_t *heads; /* Each is layer * heads + head. */
};

/* [count + 1]: each source's first token, and last the number of all. */
int64_t *first_tokens(struct worker *worker, const struct source_step *sources, int64_t count);

/* Sets `x` to the last states of all the tokens, source after source. */
void run_step(struct worker *worker, const struct stack *decoder, const struct source_step *sources,
              int64_t count, struct matrix x);

/* Returns the same in scratch memory. Where it pays, each thread runs a group of the sources. */
struct matrix run_step_in_groups(struct worker *worker, const struct stack *decoder,
                                 const struct source_step *sources, int64_t count);

#endif
