/* The second half of a step: a beam takes up its candidates. */
#ifndef ATTN_SEARCH_EXTEND_H
#define ATTN_SEARCH_EXTEND_H

#include "search/candidates.h"

/* All of a step that can fail. It adds to the beam's memory, and changes no hypothesis. Returns a
 * memo, or NULL, for each row of the turn. */
struct memo **extension_reserve(struct worker *worker, const struct turn *turn, int32_t candidates);

/* The candidates come best first, or for a span one for each of its tokens. */
void beam_extend(const struct turn *turn, const struct top_k *candidates, struct memo **memos);

static inline int32_t rows_in(const struct turn *turn)
{
    return turn->beam->rows * turn->span;
}

#endif
