#include "run/runner.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/compute.h"
#include "base/outputs.h"
#include "base/precision.h"

static const char *const formats[] = {"text", "jsonl", NULL};

const struct flag runner_flags[] = {
    STRING(struct runner, model_path, "model", "PATH",
           "the model: a file, a checkpoint or a pretrained folder"),
    ADAPTER_FLAG(struct runner, adapter),
    PRECISION_FLAG(struct runner, precision),
    TEXT(struct runner, options.source_prefix, "source-prefix",
         "put this before each sentence, in place of the model's own"),
    NUMBER(struct runner, options.batch, "batch", 1, MAX_BATCH,
           "the most sentences to run at a time"),
    NUMBER(struct runner, options.max_tokens, "max-tokens", 0, INT32_MAX,
           "refuse a sentence with more tokens; 0 for no limit"),
    CHOICE(struct runner, format, "format", formats, "the form of each line of output"),
    SWITCH(struct runner, prints_weights, "weights", "put the attention weights in jsonl"),
    STRING(struct runner, plot.path, "plot", "FILE.svg", "draw the attention as heat maps"),
    NUMBER(struct runner, plot_limit, "plot-limit", 1, 10000, "the most sentences to draw"),
    SWITCH(struct runner, overwrite, "overwrite", "let --plot replace a file that is not an SVG"),
    {0},
};

void runner_init(struct runner *runner)
{
    *runner = (struct runner){.precision = OWN_PRECISION, .plot_limit = 50, .results_per_line = 1};
    check_text(attn_text_options_init(&runner->options, sizeof runner->options));
    runner->options.flags = ATTN_TEXT_SKIP_LONG;
    check(attn_context_options_init(&runner->compute, sizeof runner->compute));
}

/* It grows by a model at a time, so that a refusal names the file. */
static attn_model *load_ensemble(const struct runner *runner)
{
    attn_model **members = allocate(runner->ensemble.size + 1, sizeof(attn_model *));
    int32_t count = 0;
    attn_model *ensemble = NULL;
    members[count++] = load_adapted(runner->model_path, runner->adapter, runner->precision);
    for (const char *path = NULL; (path = list_next(&runner->ensemble, path));) {
        outputs_spare(path);
        members[count++] = load_model(path, runner->precision);
        attn_model_free(ensemble);
        if (attn_model_create_ensemble(count, members, &ensemble) != ATTN_OK)
            die("%s cannot join %s: %s", path, runner->model_path, attn_last_error());
    }
    while (count)
        attn_model_free(members[--count]);
    free((void *)members);
    return ensemble;
}

void runner_start(struct runner *runner, struct pair_layout layout)
{
    const char *path = runner->model_path;
    if (!path)
        die_of_usage("--model is needed: a file that 'attn train' wrote, or a pretrained folder");
    if (runner->prints_weights && runner->format != FORMAT_JSONL)
        die_of_usage("--weights needs --format jsonl");
    layout.refuses_singly = true;
    if (!pairs_open(&runner->pairs, &layout))
        die("%s", runner->pairs.error.bytes);

    runner->context = compute_start(&runner->compute);
    runner->model = runner->ensemble.size ? load_ensemble(runner)
                                          : load_adapted(path, runner->adapter, runner->precision);
    attn_model_options options = {.size = sizeof options};
    check(attn_model_get_options(runner->model, &options));
    runner->translator = translator_of(runner->model, path);
    runner->max_positions = options.max_positions;
    if (options.score == ATTN_SCORE_NONE &&
        (runner->needs_attention || runner->plot.path || runner->prints_weights))
        die("%s has no attention, so it has no weights to align, print or plot", path);

    outputs_spare(path);
    outputs_spare(runner->adapter);
    for (int side = 0; side < SIDES; side++)
        outputs_spare(layout.paths[side]);
}

void runner_free(struct runner *runner)
{
    pairs_close(&runner->pairs);
    attn_translator_free(runner->translator);
    attn_model_free(runner->model);
    attn_context_free(runner->context);
    buffer_free(&runner->ensemble);
}

static bool plots(const struct runner *runner)
{
    return runner->plot.path && runner->plot.count < runner->plot_limit;
}

bool runner_needs_weights(const struct runner *runner)
{
    return runner->prints_weights || plots(runner);
}

/* The library's message may start by naming its argument, where ours names the line. */
void runner_refuse(const struct runner *runner, struct line *line, attn_status status)
{
    if (status == ATTN_UNSUPPORTED || status == ATTN_BAD_FILE)
        die("%s: %s", runner->model_path, attn_text_last_error());
    const char *cause = attn_text_last_error();
    if (text_starts_with(text_of(cause), "source: ") ||
        text_starts_with(text_of(cause), "sources[0]: "))
        cause = strchr(cause, ' ') + 1;
    buffer_printf(&line->refusal, "%s, line %" PRId64 ": %s", pairs_name(&runner->pairs, SOURCE),
                  line->number, cause);
    line->is_done = true;
}

int32_t line_result_count(const struct line *line)
{
    return line->results ? attn_text_results_count(line->results, line->item) : 1;
}

attn_text_result line_result(const struct line *line, int32_t rank)
{
    return line->results ? result_of(line->results, line->item, rank)
                         : (attn_text_result){.text = ""};
}

void runner_plot(struct runner *runner, const struct line *line)
{
    attn_text_result best = line_result(line, 0);
    if (!runner->plot.path || !best.length)
        return;
    if (!plots(runner)) {
        if (!runner->plot_overflowed)
            note("%s shows the first %d sentences only; see --plot-limit.", runner->plot.path,
                 runner->plot_limit);
        runner->plot_overflowed = true;
        return;
    }
    if (!best.weights) {
        note("%s, line %" PRId64 ": too long to plot; see --max-tokens.",
             pairs_name(&runner->pairs, SOURCE), line->number);
        return;
    }
    struct heat_map map = {
        .captions = {buffer_text(&line->text[SOURCE]), result_text(&best)},
        .translator = runner->translator,
        .tokens = {best.source_tokens, best.tokens},
        .lengths = {best.source_length, best.length},
        .weights = best.weights,
    };
    plot_add(&runner->plot, &map);
}
