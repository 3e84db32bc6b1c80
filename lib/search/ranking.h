/* Scoring the hypotheses that have ended, and judging whether live ones can still matter. */
#ifndef ATTN_SEARCH_RANKING_H
#define ATTN_SEARCH_RANKING_H

#include "search/beam.h"

/* Scores the hypothesis that ends at `last`, and enters it if it is among the n best. Returns the
 * one that this leaves out, if any. */
struct node *ranking_add(struct ranking *ranking, const struct beam *beam, struct node *last);

/* The least total with which a hypothesis of the next length stays, given the best such total. */
float least_total(const struct beam *beam, float best);

/* Whether the search should go on, given the likeliest of its live hypotheses. */
bool goes_on(const struct beam *beam, const struct node *leader);

#endif
