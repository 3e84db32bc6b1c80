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

/* Returns the last states of all the tokens, source after source, in scratch memory. */
struct matrix run_step(struct worker *worker, const struct stack *decoder,
                       const struct source_step *sources, int64_t count);

#endif
