/* The model's scores for one hypothesis's next token. */
#ifndef ATTN_SEARCH_ROW_H
#define ATTN_SEARCH_ROW_H

#include "search/beam.h"

/* A token's log-probability is values[token] - max - log_sum. */
struct distribution {
    const float *values;
    float max, log_sum;
};

struct row {
    struct worker *worker;
    const struct beam *beam;
    const struct node *node; /* The hypothesis's last. */
    int32_t index, vocabulary;
    struct distribution model; /* As the model has it. */
    struct distribution ruled; /* As the rules have left it. */
    float offset;              /* The model's values are its logits less this. */
    float *edited;             /* ruled.values, once they are a copy. */
    const int32_t *history;    /* See row_history(). */
    struct rule_state state;   /* For the hypotheses that continue this one. */
    bool saw_nan;
};

/* The row may point into scratch memory. The scores are only read. */
struct row row_start(struct worker *worker, const struct beam *beam, int32_t index,
                     const float *scores, bool are_logits);

/* The ruled values, to be changed. */
float *row_edit(struct row *row);

void row_ban(struct row *row, int32_t token);

/* Takes the softmax of the ruled values again. */
void row_renormalize(struct row *row);

/* The hypothesis's node->length tokens. The start token is at [-1]. */
const int32_t *row_history(struct row *row);

static inline float log_probability_of(const struct distribution *d, int32_t token)
{
    return d->values[token] - d->max - d->log_sum;
}

#endif
