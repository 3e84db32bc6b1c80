/* What `translate`, `generate` and `align` share: a model, run over a stream of lines.
 *
 * Each line is begun as it arrives, and answered once it and all before it are done. So a file
 * keeps the model busy, and a lone line is answered at once. */
#ifndef TOOLS_RUN_RUNNER_H
#define TOOLS_RUN_RUNNER_H

#include "run/plot.h"
#include "text/pairs.h"

enum format {
    FORMAT_TEXT,
    FORMAT_JSONL
};

/* One line of the input, and what came of it. */
struct line {
    int64_t number;
    struct buffer text[SIDES];
    attn_text_options options; /* The runner's, with the weights if this line needs them. */
    int64_t cost;              /* Roughly, the bytes of its results. */

    bool is_done;
    attn_text_results *results; /* NULL if it was refused. */
    int32_t item;
    bool shares_results;   /* A later line frees them. */
    struct buffer refusal; /* The whole message. */
};

struct runner {
    /* From runner_flags. */
    const char *model_path, *adapter;
    int32_t precision;
    int32_t format;
    bool prints_weights, overwrite;
    int32_t plot_limit;
    struct plot plot;
    attn_context_options compute;
    attn_text_options options;

    /* Set by the command. */
    void *command;
    struct buffer ensemble; /* A list of the other models' paths. */
    int32_t results_per_line;
    bool needs_attention;
    const char *too_long_advice;
    /* Takes on a line, which stays where it is until it has been answered. */
    void (*begin)(struct runner *runner, struct line *line);
    /* Does some of the work on the lines that were begun and are not done. */
    void (*advance)(struct runner *runner);
    /* Appends the line's output, without its end. */
    void (*answer)(struct runner *runner, const struct line *line, struct buffer *out);

    /* Set by runner_start(). */
    attn_context *context;
    attn_model *model;
    attn_translator *translator;
    int32_t max_positions;
    struct pairs pairs;
    bool plot_overflowed;
};

/* Over a struct runner. */
extern const struct flag runner_flags[];

void runner_init(struct runner *runner);

/* Opens the text and loads the model. runner_answer_all() opens the plot. */
void runner_start(struct runner *runner, struct pair_layout layout);

void runner_free(struct runner *runner);

/* queue.c: answers every line, and returns the exit status. */
int runner_answer_all(struct runner *runner);

/* Whether the next lines need their attention weights. */
bool runner_needs_weights(const struct runner *runner);

/* Ends a line with libattn-text's last error, or dies if every line would get that. */
void runner_refuse(const struct runner *runner, struct line *line, attn_status status);

void runner_plot(struct runner *runner, const struct line *line);

/* A line that was refused has one result, which is empty. */
int32_t line_result_count(const struct line *line);
attn_text_result line_result(const struct line *line, int32_t rank);

#endif
