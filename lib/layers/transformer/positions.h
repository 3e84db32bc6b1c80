/* How a Transformer tells positions apart: by vectors on the embeddings, or a bias on the scores.
 */
#ifndef ATTN_TRANSFORMER_POSITIONS_H
#define ATTN_TRANSFORMER_POSITIONS_H

#include <attn/model.h>

#include "parameters/gradients.h"

struct positions {
    enum attn_positions kind;
    const struct parameter *table; /* [positions, width], [buckets, heads], or NULL. */
    int64_t distance;              /* Where the last bucket starts. */
    bool looks_ahead;              /* Half of the buckets are for keys after the query. */
};

static inline bool is_relative(enum attn_positions kind)
{
    return kind == ATTN_POSITIONS_RELATIVE || kind == ATTN_POSITIONS_RELATIVE_BY_LAYER;
}

/* Adds the vector of positions[i] to row i. Relative positions have none. */
void add_positions(struct worker *worker, const struct positions *self, const int32_t *positions,
                   struct matrix x);
void add_positions_backward(const struct positions *self, const int32_t *positions, struct matrix d,
                            attn_gradients *gradients);

/* [heads, count] in scratch memory: the bias of key - query = first, first + 1 and so on. Absent
 * unless the positions are relative. */
struct matrix distance_bias(struct worker *worker, const struct positions *self, int64_t first,
                            int64_t count);
void distance_bias_backward(const struct positions *self, int64_t first, struct matrix d_bias,
                            attn_gradients *gradients);

#endif
