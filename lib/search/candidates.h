/* Choosing the tokens that may extend a live row. */
#ifndef ATTN_SEARCH_CANDIDATES_H
#define ATTN_SEARCH_CANDIDATES_H

#include "search/row.h"

struct candidate {
    float total; /* Of the whole hypothesis; see struct node. */
    float value; /* The token's ruled value. */
    float token_score;
    int32_t row, token, sample;
    struct rule_state state;
    bool is_imposed;
};

/* The best of the candidates offered. Their order is total, so what is kept does not depend on how
 * the rows were shared among threads. A heap with the worst at the top, until it is sorted. */
struct top_k {
    struct candidate *entries;
    int32_t count, capacity;
};

/* Returns whether the candidate was kept. */
bool top_k_offer(struct top_k *list, struct candidate candidate);

/* Puts the best first. */
void top_k_sort(struct top_k *list);

struct candidate row_candidate(const struct row *row, int32_t token);

/* Offers every token that is neither banned nor impossible. */
void row_offer(const struct row *row, struct top_k *list);

/* Appends a draw for each of `count` samples from the row's own on, unless no token is possible. */
void row_sample(const struct row *row, int32_t count, struct top_k *list);

#endif
