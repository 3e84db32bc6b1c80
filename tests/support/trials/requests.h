/* Drawn requests for an engine, each with what it gives alone. */
#ifndef ATTN_TESTS_TRIALS_REQUESTS_H
#define ATTN_TESTS_TRIALS_REQUESTS_H

#include "support/trials/model.h"

enum {
    SERVED_KINDS = 3, /* A recurrent model, a Transformer, and an ensemble of both. */
    SERVED_VOCABULARY = 23
};

attn_model *draw_served_model(int kind);

struct order {
    const attn_tensor *source;
    attn_search_options search;
    const attn_hypotheses *alone;
    /* Set by its callback. */
    int answers;
    attn_status status;
    attn_hypotheses *found; /* Freed when the test ends. */
    char message[200];
    int64_t id;
};

/* Each has drawn options. A few have empty sources, or ones that are encoded in parts. */
struct order *draw_orders(attn_context *context, const attn_model *model, int count);

/* An order for a greedy answer of exactly so many tokens. */
struct order *plain_order(int source_length, int length);

/* The callback of an order, which is its `user`. */
void answer_order(void *user, attn_status status, attn_hypotheses *hypotheses);

attn_request request_for(struct order *order);
attn_status submit_order(attn_engine *engine, struct order *order);

/* Steps until no request is left, and returns how many steps that took. */
int drain(attn_context *context, attn_engine *engine);

/* It was answered once, with the very bits that it has alone. */
void assert_as_alone(const struct order *order);

#endif
