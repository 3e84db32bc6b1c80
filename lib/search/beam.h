/* The search for one source: its hypotheses, and what they remember from step to step. */
#ifndef ATTN_SEARCH_BEAM_H
#define ATTN_SEARCH_BEAM_H

#include "layers/coarse.h"
#include "search/policy.h"

/* What is kept of a row's step: its attachment, then its attention weights if they are wanted. */
struct memo {
    struct memo *next_spare;
    int64_t holders;
    float values[];
};

/* What the rules remember of a hypothesis, beside its tokens. */
struct rule_state {
    int32_t last_time; /* The latest token that is a time, or 0. */
    bool has_looped;   /* It was turned from a loop. */
};

/* A token of a hypothesis. Hypotheses share their beginnings, so a step copies no history. */
struct node {
    struct node *previous; /* NULL for the start token. */
    struct memo *memo;     /* Of the row that chose the token; NULL if nothing is kept. */
    /* With a coverage penalty, the sum of the weights so far. It lasts for one more step. */
    const float *coverage;
    int32_t holders; /* Its children, its row and the ranking. */
    int32_t token;
    int32_t length;
    int32_t sample; /* Which of the samples it belongs to. */
    float token_score, log_probability;
    float total; /* The log-probability as the rules have changed it, by which it competes. */
    struct rule_state state;
    bool is_imposed; /* The limit forced the token on a model that had a likelier one. */
};

struct ended {
    struct node *last;
    double score;
};

/* The n best hypotheses that have ended, best first. */
struct ranking {
    struct ended *entries; /* [n_best] */
    int32_t count;
};

/* It points into itself, so it must not move. */
struct beam {
    const struct policy *policy;
    struct arena *memory;
    int32_t limit;         /* The length at which hypotheses are cut off. */
    int32_t source_length; /* INT32_MAX if unknown, so that it trims no weights. */
    int32_t most_repeats;  /* How often a run may come in a row without being a loop. */
    uint64_t key;          /* Of its random draws. */
    struct tokens forced;  /* The prompt, then the prefix. */
    int32_t prompt_length;

    /* Set by the first step. */
    int32_t keys, attachment_dim;
    bool has_weights;

    /* The live rows, which all have this length. With none, the search is done. */
    int32_t rows, length, steps;
    struct node **nodes, **next_nodes; /* [beam] */
    int32_t *tokens;                   /* [beam]: each row's last. */
    int32_t *parents;                  /* [beam]: the row of the step before that each continues. */
    float *coverages[2];               /* [beam, keys], of even and odd steps. */

    int64_t ended; /* Counts those that fell out of the ranking too. */
    struct ranking best;
    bool has_looped; /* Its leading row was turned from a loop. */
    bool saw_nan;    /* Some logits were NaN or +inf. */

    struct node root;
    struct node *spare_nodes; /* A list, through `previous`. */
    int64_t spare_count;
    struct memo *spare_memos;
    struct tokens sure; /* Room for the reports of progress. */
};

/* What a search knows of a source, where its options do not say. */
struct source_facts {
    int32_t length; /* -1 if unknown. */
    bool has_heads; /* Its weights are several heads', side by side, and are never trimmed. */
    int64_t stream;
    int32_t repeats; /* The most times that a run of its tokens comes in a row. */
};

/* Starts the search for an item of the policy's options, whose tensors must still be there. */
attn_status beam_start(struct beam *self, const struct policy *policy, struct arena *memory,
                       int32_t item, struct source_facts source);

/* A beam's step. Its matrices have a row for each live row, or for each token of its span. */
struct turn {
    struct beam *beam;
    /* How many tokens it moves on by: 1, or up to beam_span(). */
    int32_t span;
    struct matrix scores;               /* May leave out the first beam_certain() rows. */
    struct matrix weights, attachments; /* Either may be absent, at every step or none. */
    /* If not NULL, the scores are these, from the given row on. */
    const struct estimates *estimates;
    int64_t first_row;
};

/* How many tokens, at most `most` but at least 1, the next step can take since they are forced. */
int32_t beam_span(const struct beam *self, int32_t most);

/* How many of so many next tokens are the prompt's, and need no scores. */
int32_t beam_certain(const struct beam *self, int32_t span);

/* Extends the live rows of several beams. If it gives up, they are all as they were. */
void beams_advance(struct worker *worker, const struct turn *turns, int32_t count, bool are_logits);

/* Calls the options' `progress`, if there is one, outside a call's floating-point mode. */
attn_status beam_report(struct beam *self, int32_t item);

/* Adds the n best to an item of `results`. Live rows count as cut off. */
attn_status beam_finish(const struct beam *self, attn_hypotheses *results, int32_t item);

static inline bool keeps_weights(const struct beam *self)
{
    return self->has_weights && self->policy->options.flags & ATTN_SEARCH_KEEP_WEIGHTS;
}

#endif
