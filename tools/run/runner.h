/* What `translate` and `align` share: a model, run over a stream of lines.
 *
 * The lines that have already arrived form a window. It is sorted by length, run in batches, and
 * answered in its own order. So a file is batched well, and a lone line is answered at once. */
#ifndef TOOLS_RUN_RUNNER_H
#define TOOLS_RUN_RUNNER_H

#include <attn/attn.h>

#include "base/batch.h"
#include "run/plot.h"
#include "text/pairs.h"

enum format {
    FORMAT_TEXT,
    FORMAT_JSONL
};

/* One line of the input. */
struct sentence {
    int64_t line;
    struct buffer text[SIDES];
    struct ids tokens[SIDES];
    struct ids words[SIDES];        /* For `align`: the word that each token is part of. */
    const attn_hypotheses *results; /* NULL if there was nothing to run. */
    int32_t item;                   /* Its place in them. */
};

struct runner {
    /* From runner_flags. */
    const char *model_path;
    int32_t batch_size;
    int32_t format;
    bool prints_weights;
    int32_t plot_limit;
    struct plot plot;
    attn_context_options compute;

    /* Set by the command. */
    void *command;
    int32_t beam;
    bool needs_attention;
    /* Sets the tokens; false if the sentence needs no run. */
    bool (*encode)(struct runner *runner, struct sentence *sentence);
    attn_hypotheses *(*run)(struct runner *runner, struct batch *batch);
    /* Appends the sentence's line of output, without its end. */
    void (*answer)(struct runner *runner, const struct sentence *sentence, struct buffer *out);

    /* Set by runner_start(). */
    attn_context *context;
    attn_model *model;
    attn_model_options options;
    struct tokenizer *tokenizers[SIDES];
    struct pairs pairs;
    bool plot_overflowed;
};

/* Over a struct runner. */
extern const struct flag runner_flags[];

void runner_init(struct runner *runner);

/* Opens the text and loads the model. */
void runner_start(struct runner *runner, const struct pair_layout *layout);

void runner_free(struct runner *runner);

/* window.c: answers every line, and returns the exit status. */
int runner_answer_all(struct runner *runner);

/* Whether a map added now would be drawn. */
bool runner_plots(const struct runner *runner);

/* For the commands' answers. */
attn_hypothesis sentence_result(const struct sentence *sentence, int32_t rank);
void runner_plot(struct runner *runner, const struct sentence *sentence, struct text target);

/* Opens a JSON object with the line's number, the source and its tokens. */
void json_open(const struct runner *runner, const struct sentence *sentence, struct buffer *out);

/* Appends the members that describe a hypothesis, the first after a comma. */
void json_hypothesis(const struct runner *runner, const attn_hypothesis *hypothesis,
                     struct buffer *out);

#endif
