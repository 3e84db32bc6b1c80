/* attn align */
#include <math.h>

#include "base/compute.h"
#include "base/outputs.h"
#include "base/precision.h"
#include "commands.h"
#include "run/escape.h"
#include "run/runner.h"

struct alignment {
    const char *reverse_path;
    float threshold;
    attn_translator *reverse;
};

static const char introduction[] =
    "Usage: attn align --model PATH --source FILE --target FILE [OPTION]...\n"
    "       attn align --model PATH --tsv FILE [--columns S,T] [OPTION]...\n"
    "Link each target word to the source word that the model attends to most, or\n"
    "with --reverse-model, the words that both directions' models agree on.\n"
    "Each pair gives a line of links SOURCE-TARGET (the Pharaoh format). Words are\n"
    "what white space separates, counted from 0.\n";

static const struct flag link_flags[] = {
    STRING(struct alignment, reverse_path, "reverse-model", "PATH",
           "a model from the target's language to the source's, for far better links"),
    NUMBER(struct alignment, threshold, "threshold", 0, 1, "leave out links with less weight"),
    {0},
};

static attn_text_results *run(struct runner *runner, attn_texts texts, attn_text_options options)
{
    const struct alignment *self = runner->command;
    attn_text_results *results = NULL;
    check_text(attn_text_align(runner->context, runner->translator, self->reverse, &texts, &options,
                               &results));
    return results;
}

static void append_links(const struct runner *runner, const attn_text_result *pair,
                         struct buffer *out)
{
    const struct alignment *self = runner->command;
    int links = 0;
    for (int64_t i = 0; i < pair->link_count; i++) {
        int32_t source = pair->links[2 * i];
        int32_t word = pair->links[2 * i + 1];
        if (pair->link_weights[i] < self->threshold)
            continue;
        if (runner->format == FORMAT_JSONL)
            buffer_printf(out, "%s[%d,%d]", links++ ? "," : "", source, word);
        else
            buffer_printf(out, "%s%d-%d", links++ ? " " : "", source, word);
    }
}

static void answer(struct runner *runner, const struct sentence *sentence, struct buffer *out)
{
    attn_text_result pair = sentence_result(sentence, 0);
    bool json = runner->format == FORMAT_JSONL;
    if (json) {
        pair.log_probability = pair.length ? pair.log_probability : NAN;
        json_open(runner, sentence, out);
        buffer_printf(out, ",\"target\":");
        append_json(out, result_text(&pair));
        json_hypothesis(runner, &pair, out);
        buffer_printf(out, ",\"links\":[");
    }
    append_links(runner, &pair, out);
    runner_plot(runner, sentence);
    if (json)
        buffer_printf(out, "]}");
}

/* A pair must fit both models, so the runner's messages name the fewer positions. */
static attn_translator *load_reverse(struct runner *runner, const char *path)
{
    outputs_spare(path);
    attn_model *model = load_model(path, runner->precision);
    attn_model_options options = {.size = sizeof options};
    check(attn_model_get_options(model, &options));
    if (options.max_positions &&
        (!runner->max_positions || options.max_positions < runner->max_positions))
        runner->max_positions = options.max_positions;
    attn_translator *translator = translator_of(model, path);
    attn_model_free(model);
    return translator;
}

int command_align(struct command_line *line)
{
    struct alignment self = {0};
    struct pair_files files = {0};
    struct runner runner;
    runner_init(&runner);
    const struct flag_group groups[] = {
        {"Model and output", runner_flags, &runner},
        {NULL, link_flags, &self},
        {"Text", pair_flags, &files},
        {"Computation", compute_flags, &runner.compute},
        {0},
    };
    flags_parse(line, groups);
    if (line->wants_help)
        flags_help(introduction, groups);
    struct pair_layout layout = pairs_locate(&files, "");
    pairs_check_flags(&files, NULL);

    runner.command = &self;
    runner.needs_attention = true;
    runner.run = run;
    runner.answer = answer;
    runner_start(&runner, &layout);
    if (self.reverse_path)
        self.reverse = load_reverse(&runner, self.reverse_path);
    int status = runner_answer_all(&runner);
    attn_translator_free(self.reverse);
    runner_free(&runner);
    return status;
}
