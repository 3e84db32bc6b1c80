/* Rows whose scores are estimates, of which the best are made exact as the search needs them. */
#ifndef ATTN_SEARCH_REFINE_H
#define ATTN_SEARCH_REFINE_H

#include "search/row.h"

/* Whether a beam's next step can do with estimates. */
bool takes_estimates(const struct beam *beam);

/* row_start() and then the rules, on row `index` of a turn that has estimates. */
struct row refined_row(struct worker *worker, const struct turn *turn, int32_t index);

#endif
