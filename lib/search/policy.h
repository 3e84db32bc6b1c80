/* How to search: checked options, with copies of their lists and of the model's own rules. */
#ifndef ATTN_SEARCH_POLICY_H
#define ATTN_SEARCH_POLICY_H

#include <attn/search.h>

#include "core/call.h"
#include "core/ids.h"

/* A list of token ids that grows in an arena. All zero is an empty one. */
struct tokens {
    int32_t *ids;
    int64_t count, capacity;
};

/* Both return false when out of memory. */
bool tokens_reserve(struct tokens *list, struct arena *memory, int64_t capacity);
bool tokens_add(struct tokens *list, struct arena *memory, int32_t id);

bool tokens_have(const struct tokens *list, int32_t id);

/* The tokens that a model's file forces and bans. All zero asks nothing. */
struct token_rules {
    struct id_list banned;
    struct id_list first; /* One token that starts every item without a prompt or a prefix. */
    struct id_list last;  /* One token that replaces whatever would come at the length limit. */
    int32_t max_length;   /* 0 for any. */
};

struct policy {
    attn_search_options options; /* All set. Its tensors are the caller's: they do not last. */
    int32_t vocabulary;
    struct tokens banned, banned_first;
    struct tokens phrases; /* Banned runs, each followed by -1. */
    struct tokens ends;    /* Beside options.end_id. */
    struct tokens repeatable;
    /* A model's own. The ids are -1 if there are none. */
    int32_t first_id, last_id, max_length;
    int32_t excluded_id; /* A token that is left out of the softmax. */
    /* Under ATTN_SEARCH_TIMES: the first of the times, which are the last tokens, and how far on
     * from it a hypothesis may start. Else 0. */
    int32_t first_time_id, latest_start;
    float margin;      /* A row is dropped when its total is this far behind the best; or 0. */
    bool renormalizes; /* The softmax is taken again after the rules. */
};

/* Reads the caller's options. With NULL, all are unset. */
attn_status search_options_read(attn_search_options *known, const attn_search_options *given);

/* Gives what is still unset its default. */
void search_options_complete(attn_search_options *options);

/* Of complete options: all, and those that could have been unset. */
attn_status check_search_options(const attn_search_options *options, int32_t items,
                                 int32_t vocabulary);
attn_status check_search_settings(const attn_search_options *options);

/* What must also hold where a decoder, which takes so many tokens, is fed what is found. */
attn_status check_fed_search(const attn_search_options *options, int32_t vocabulary,
                             bool has_weights);

/* From checked options, and optional rules whose ids are in the vocabulary. */
attn_status policy_start(struct policy *self, struct arena *memory,
                         const attn_search_options *options, const struct token_rules *rules,
                         int32_t vocabulary);

/* The ids in a row of an optional integer matrix before the first negative one. */
int32_t run_length(const attn_tensor *runs, int64_t row);

bool is_end(const struct policy *self, int32_t token);

static inline bool is_sampling(const struct policy *self)
{
    return self->options.flags & ATTN_SEARCH_SAMPLE;
}

/* If not, a step may leave its attention weights out. */
static inline bool wants_weights(const struct policy *self)
{
    return self->options.flags & ATTN_SEARCH_KEEP_WEIGHTS || self->options.coverage_penalty > 0;
}

#endif
