/* Building the results of a search, or of forced scoring. */
#ifndef ATTN_SEARCH_HYPOTHESES_H
#define ATTN_SEARCH_HYPOTHESES_H

#include <attn/hypotheses.h>
#include <stdbool.h>

/* As attn_hypothesis, but writable. */
struct hypothesis {
    uint32_t flags;
    int32_t length, source_length, attachment_dim;
    float score, log_probability;
    int32_t *tokens;
    float *token_scores, *weights, *attachments;
};

/* An object with no hypotheses yet; NULL when out of memory. */
attn_hypotheses *hypotheses_create(int32_t items, int32_t most_per_item);

/* Appends a hypothesis at the item's next rank, with zeroed arrays for the caller to fill. NULL
 * when out of memory. */
struct hypothesis *hypotheses_add(attn_hypotheses *hypotheses, int32_t item, int32_t length,
                                  int32_t source_length, bool with_weights, int32_t attachment_dim);

/* Appends copies of the first item's hypotheses in `from` to an item. False when out of memory. */
bool hypotheses_append(attn_hypotheses *to, int32_t item, const attn_hypotheses *from);

/* One that has been added. */
struct hypothesis *hypothesis_at(const attn_hypotheses *self, int32_t item, int32_t rank);

#endif
