/* What a search remembers from step to step. */
#ifndef ATTN_SEARCH_STATE_H
#define ATTN_SEARCH_STATE_H

#include "search/search.h"

/* A token of a hypothesis. Hypotheses share their beginnings, so a step copies no history. */
struct node {
    const struct node *previous;
    /* From the row that chose the token: its attachment, then its attention weights if they are
     * kept, then their sum over all steps so far if there is a coverage penalty. */
    const float *record;
    int32_t token;
    int32_t length;
    int32_t sample; /* Which of its item's samples it belongs to. */
    float token_score, log_probability;
    bool is_imposed; /* The limit forced the token on a model that had a likelier one. */
};

struct ended {
    const struct node *last;
    double score;
};

/* The n best hypotheses that have ended, best first. */
struct ranking {
    struct ended *entries; /* [n_best] */
    int32_t count;
};

struct item {
    int32_t first_row, rows; /* No rows: it is done. */
    int32_t steps;           /* How many it has taken. */
    int32_t limit;           /* The length at which its hypotheses are cut off. */
    int32_t source_length;   /* INT32_MAX if unknown, so that it trims no weights. */
    int32_t prefix_length;
    const int32_t *prefix;
    uint64_t key;  /* Of its random draws. */
    int64_t ended; /* Counts those that fell out of the ranking too. */
    struct ranking best;
};

struct attn_search {
    struct object object;
    attn_search_options options; /* Its tensors are the caller's, and are read at creation only. */
    int32_t item_count, vocabulary;
    struct item *items;
    int32_t last_id; /* The token forced at the limit, or -1. */
    bool *banned;    /* [vocabulary], or NULL. */

    /* Set by the first step. */
    int32_t keys; /* The width of the attention weights. */
    int32_t attachment_dim;
    bool has_weights;

    /* The live rows, which all have this length. Arrays have room for item_count * beam. */
    int32_t length;
    int32_t rows;
    const struct node **nodes, **next_nodes;
    int32_t *tokens, *parents, *row_items;

    struct node root; /* The start token. */
    struct arena memory;
};

static inline bool is_sampling(const attn_search *search)
{
    return search->options.flags & ATTN_SEARCH_SAMPLE;
}

static inline bool keeps_weights(const attn_search *search)
{
    return search->has_weights && search->options.flags & ATTN_SEARCH_KEEP_WEIGHTS;
}

/* Where the parts of an item's records start, in floats. */
struct record_layout {
    int32_t keys;
    int64_t weights, coverage, size;
};

static inline struct record_layout record_layout(const attn_search *search, const struct item *item)
{
    struct record_layout layout;
    layout.keys = item->source_length < search->keys ? item->source_length : search->keys;
    layout.weights = search->attachment_dim;
    layout.coverage = layout.weights + (keeps_weights(search) ? layout.keys : 0);
    layout.size = layout.coverage + (search->options.coverage_penalty > 0 ? layout.keys : 0);
    return layout;
}

/* Scores the item's hypothesis that ends at `last`, and enters it if it is among the n best. */
void ranking_add(struct ranking *ranking, const attn_search *search, const struct item *item,
                 const struct node *last);

/* Whether any continuation of a live hypothesis could still enter the item's ranking. */
bool could_rank(const attn_search *search, const struct item *item, const struct node *live);

/* Whether a live hypothesis, given full coverage, scores above the best that has ended. */
bool outranks(const attn_search *search, const struct item *item, const struct node *live);

#endif
