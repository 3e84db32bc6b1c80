/* The search, for callers that are already inside a call. */
#ifndef ATTN_SEARCH_SEARCH_H
#define ATTN_SEARCH_SEARCH_H

#include <attn/search.h>

#include "core/call.h"
#include "core/ids.h"

/* What a model itself asks of every search. All zero asks nothing. */
struct token_rules {
    struct id_list banned;
    struct id_list first; /* One token that starts every item without a prefix. */
    struct id_list last;  /* One token that replaces whatever would come at the length limit. */
    int32_t max_length;   /* 0 for any. */
};

/* attn_search_create(), with optional rules whose ids are in the vocabulary. */
attn_status search_create(const attn_search_options *options, const struct token_rules *rules,
                          int32_t items, int32_t vocabulary, attn_search **search);

/* The defaults, overlaid with `given` unless it is NULL. It checks the beam, which sizes a
 * stepper; attn_search_create() checks the rest. */
attn_status search_options_read(attn_search_options *known, const attn_search_options *given);

/* attn_search_advance() on checked arrays with one row for each live row. `weights` and
 * `attachments` may be absent, at every step or none. The weights serve the coverage penalty, and
 * reach the hypotheses under ATTN_SEARCH_KEEP_WEIGHTS. Gives back the scratch memory it takes. */
void search_advance(struct worker *worker, attn_search *search, struct matrix scores,
                    bool are_logits, struct matrix weights, struct matrix attachments);

#endif
