/** @file
 * The results of a search, or of scoring given pairs.
 */
#ifndef ATTN_HYPOTHESES_H
#define ATTN_HYPOTHESES_H

#include <attn/base.h>

ATTN_BEGIN_DECLS

enum attn_hypothesis_flags {
    /** It does not end with the end token, or only because its model forces that at the limit. */
    ATTN_HYPOTHESIS_CUT_OFF = 1,
    /** The search broke a loop; see ATTN_SEARCH_BREAK_LOOPS. @since 1.2 */
    ATTN_HYPOTHESIS_LOOPED = 2
};

/** One hypothesis. Its arrays live as long as the attn_hypotheses. */
typedef struct attn_hypothesis {
    uint32_t size;  /**< Set by the caller. */
    uint32_t flags; /**< A set of attn_hypothesis_flags. */
    int32_t length; /**< The number of tokens: the end token counts, the start token does not. */
    int32_t source_length;     /**< The width of `weights`. */
    int32_t attachment_dim;    /**< The width of `attachments`. */
    int32_t rank;              /**< Its place among its item's hypotheses, from 0. */
    float score;               /**< What it was ranked by, penalties included. */
    float log_probability;     /**< The sum of `token_scores`. */
    const int32_t *tokens;     /**< [length] */
    const float *token_scores; /**< [length] log-probabilities; 0 for a prompt's. */
    const float *weights;      /**< [length, source_length], or NULL if they were not kept. */
    const float *attachments;  /**< [length, attachment_dim], or NULL. */
} attn_hypothesis;

/** Frees the results. @since 1.0 */
ATTN_API void attn_hypotheses_free(attn_hypotheses *hypotheses);

/** The number of items. @since 1.0 */
ATTN_API int32_t attn_hypotheses_items(const attn_hypotheses *hypotheses);

/** The number of hypotheses of an item: n_best, or fewer if there are no more, but at least 1.
 * @since 1.0 */
ATTN_API int32_t attn_hypotheses_count(const attn_hypotheses *hypotheses, int32_t item);

/** Describes an item's hypothesis in `hypothesis`. Rank 0 is the best. @since 1.0 */
ATTN_API attn_status attn_hypotheses_get(const attn_hypotheses *hypotheses, int32_t item,
                                         int32_t rank, attn_hypothesis *hypothesis);

ATTN_END_DECLS

#endif
