#include "run/runner.h"

#include "base/compute.h"
#include "base/files.h"
#include "run/escape.h"
#include "text/assets.h"

static const char *const formats[] = {"text", "jsonl", NULL};

const struct flag runner_flags[] = {
    STRING(struct runner, model_path, "model", "FILE", "the model, or a checkpoint"),
    NUMBER(struct runner, batch_size, "batch", 1, MAX_BATCH, "the most sentences to run at a time"),
    CHOICE(struct runner, format, "format", formats, "the form of each line of output"),
    SWITCH(struct runner, prints_weights, "weights", "put the attention weights in jsonl"),
    STRING(struct runner, plot.path, "plot", "FILE.svg", "draw the attention as heat maps"),
    NUMBER(struct runner, plot_limit, "plot-limit", 1, 10000, "the most sentences to draw"),
    {0},
};

void runner_init(struct runner *runner)
{
    *runner = (struct runner){.batch_size = 32, .plot_limit = 50, .beam = 1};
    check(attn_context_options_init(&runner->compute, sizeof runner->compute));
}

void runner_start(struct runner *runner, const struct pair_layout *layout)
{
    const char *path = runner->model_path;
    if (!path)
        die_of_usage("--model is needed: a file that 'attn train' wrote");
    if (runner->prints_weights && runner->format != FORMAT_JSONL)
        die_of_usage("--weights needs --format jsonl");
    if (!pairs_open(&runner->pairs, layout))
        die("%s", runner->pairs.error.bytes);

    runner->context = compute_start(&runner->compute);
    check(attn_model_load(path, &runner->model));
    runner->options.size = sizeof runner->options;
    check(attn_model_get_options(runner->model, &runner->options));
    for (int side = 0; side < SIDES; side++)
        runner->tokenizers[side] = assets_load(runner->model, side, path);
    if (runner->options.score == ATTN_SCORE_NONE &&
        (runner->needs_attention || runner->plot.path || runner->prints_weights))
        die("%s has no attention, so it has no weights to align, print or plot", path);

    if (runner->plot.path) {
        require_distinct(runner->plot.path, path);
        for (int side = 0; side < SIDES; side++)
            require_distinct(runner->plot.path, layout->paths[side]);
        plot_save(&runner->plot); /* A path that cannot be written is then known at once. */
    }
}

void runner_free(struct runner *runner)
{
    pairs_close(&runner->pairs);
    for (int side = 0; side < SIDES; side++)
        tokenizer_free(runner->tokenizers[side]);
    attn_model_free(runner->model);
    attn_context_free(runner->context);
    buffer_free(&runner->plot.maps);
}

bool runner_plots(const struct runner *runner)
{
    return runner->plot.path && runner->plot.count < runner->plot_limit;
}

attn_hypothesis sentence_result(const struct sentence *sentence, int32_t rank)
{
    attn_hypothesis hypothesis = {.size = sizeof hypothesis};
    check(attn_hypotheses_get(sentence->results, sentence->item, rank, &hypothesis));
    return hypothesis;
}

void runner_plot(struct runner *runner, const struct sentence *sentence, struct text target)
{
    if (!runner_plots(runner)) {
        if (runner->plot.path && !runner->plot_overflowed)
            note("%s shows the first %d sentences only; see --plot-limit.", runner->plot.path,
                 runner->plot_limit);
        runner->plot_overflowed = true;
        return;
    }
    attn_hypothesis best = sentence_result(sentence, 0);
    struct heat_map map = {
        .captions = {buffer_text(&sentence->text[SOURCE]), target},
        .tokenizers = runner->tokenizers,
        .tokens = {sentence->tokens[SOURCE].at, best.tokens},
        .lengths = {best.source_length, best.length},
        .weights = best.weights,
    };
    plot_add(&runner->plot, &map);
}

static void json_tokens(const struct tokenizer *tokenizer, const int32_t *ids, size_t count,
                        struct buffer *out)
{
    buffer_printf(out, "[");
    for (size_t i = 0; i < count; i++) {
        buffer_append(out, text_of(i ? "," : ""));
        append_json(out, tokenizer_piece(tokenizer, ids[i]));
    }
    buffer_printf(out, "]");
}

void json_open(const struct runner *runner, const struct sentence *sentence, struct buffer *out)
{
    const struct ids *tokens = &sentence->tokens[SOURCE];
    buffer_printf(out, "{\"line\":%lld,\"source\":", (long long)sentence->line);
    append_json(out, buffer_text(&sentence->text[SOURCE]));
    buffer_printf(out, ",\"source_tokens\":");
    json_tokens(runner->tokenizers[SOURCE], tokens->at, sentence->results ? tokens->count : 0, out);
}

void json_hypothesis(const struct runner *runner, const attn_hypothesis *hypothesis,
                     struct buffer *out)
{
    buffer_printf(out, ",\"tokens\":");
    json_tokens(runner->tokenizers[TARGET], hypothesis->tokens, (size_t)hypothesis->length, out);
    buffer_printf(out, ",\"token_scores\":");
    append_json_numbers(out, hypothesis->token_scores, hypothesis->length);
    buffer_printf(out, ",\"log_probability\":");
    append_json_number(out, hypothesis->log_probability);
    if (!runner->prints_weights)
        return;
    buffer_printf(out, ",\"weights\":[");
    for (int64_t row = 0; row < hypothesis->length; row++) {
        buffer_append(out, text_of(row ? "," : ""));
        append_json_numbers(out, hypothesis->weights + row * hypothesis->source_length,
                            hypothesis->source_length);
    }
    buffer_printf(out, "]");
}
