/* A made-up model for the search to drive. Its state is a hash of the source and of every token so
 * far, and all that it gives is a hash of that, so a row with the wrong parent goes astray. */
#ifndef ATTN_TESTS_SEARCH_TOY_H
#define ATTN_TESTS_SEARCH_TOY_H

#include "support/handles.h"

enum {
    TOY_START = 1000000, /* Outside the vocabulary, as a start token may be. */
    TOY_END = 1
};

struct toy {
    int32_t items, vocabulary;
    uint64_t source; /* Item i has the source `source + i`. */
    /* Without this, the scores are log-probabilities in eighths: sums are exact and ties common. */
    bool gives_logits;
    float end_bias; /* Added to the end token's score. */
    int32_t keys;   /* The width of the weights; 0 for none. */
    int threads;    /* 0 for one. */
    /* If not NULL, replaces the hashed scores. */
    float (*script)(int32_t length, int32_t last_token, int32_t token);
};

/* A point in an item's tree of continuations. */
struct place {
    uint64_t hash;
    int32_t length, token;
};

struct place toy_root(const struct toy *toy, int32_t item);
struct place toy_next(struct place place, int32_t token);
float toy_score(const struct toy *toy, struct place place, int32_t token);
float toy_weight(struct place place, int32_t key);

/* Each token's log-probability, in float64. */
double *toy_log_probabilities(const struct toy *toy, struct place place);

/* The defaults, with the toy's start and end tokens. */
attn_search_options toy_options(int32_t beam, int32_t n_best);

/* A search in progress. Like every handle here, it lasts until the test ends. */
struct run {
    const struct toy *toy;
    int32_t attachment_dim;
    attn_context *context;
    attn_search *search;
    struct place *places; /* Those of the step before. */
    int32_t steps;
};

struct run *run_start(const struct toy *toy, const attn_search_options *options);
/* The model's answer for the live rows. Call it once for each step. */
attn_search_args run_model(struct run *run);
void run_step(struct run *run);
attn_hypotheses *run_finish(const struct run *run);

/* All of the above. */
attn_hypotheses *toy_search(const struct toy *toy, const attn_search_options *options);

/* Scores, weights and attachments are those of feeding the hypothesis's tokens to the toy. */
void assert_as_forced(const struct toy *toy, int32_t item, attn_hypothesis hypothesis);

/* Two items have the same hypotheses, bit for bit. */
void assert_same_item(const attn_hypotheses *a, int32_t item_a, const attn_hypotheses *b,
                      int32_t item_b);

#define ASSERT_TOKENS(hypothesis, ...) assert_tokens(hypothesis, LIST_OF(int32_t, __VA_ARGS__))
void assert_tokens(attn_hypothesis hypothesis, int count, const int32_t *tokens);

#endif
