/* Beams in lock step, over a model that the caller runs. */
#ifndef ATTN_SEARCH_SEARCH_H
#define ATTN_SEARCH_SEARCH_H

#include "search/beam.h"

struct attn_search {
    struct object object;
    struct policy policy;
    int32_t item_count;
    struct beam *beams; /* [item_count] */
    int32_t steps;
    int32_t keys; /* The width of the attention weights, or -1 without them. */
    /* The live rows, beam after beam. The arrays have room for item_count * beam. */
    int32_t rows;
    int32_t *tokens, *parents, *items;
    struct arena memory;
};

/* attn_search_advance() on checked arrays with one row for each live row. `weights` and
 * `attachments` may be absent, at every step or none. The weights serve the coverage penalty, and
 * reach the hypotheses under ATTN_SEARCH_KEEP_WEIGHTS. Gives back the scratch memory it takes. */
void search_advance(struct worker *worker, attn_search *search, struct matrix scores,
                    bool are_logits, struct matrix weights, struct matrix attachments);

#endif
