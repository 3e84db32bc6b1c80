/* attn align */
#include <math.h>
#include <stdlib.h>

#include "base/compute.h"
#include "base/outputs.h"
#include "base/precision.h"
#include "commands.h"
#include "run/escape.h"
#include "run/json.h"
#include "text/settings.h"

struct alignment {
    const char *reverse_path;
    float threshold;
    attn_translator *reverse;
    struct line **waiting; /* [MAX_BATCH], which is as far as the runner reads ahead. */
    int32_t count;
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

static void begin(struct runner *runner, struct line *line)
{
    struct alignment *self = runner->command;
    self->waiting[self->count++] = line;
}

/* The first line has weights if any has. */
static attn_status align(const struct runner *runner, struct line **lines, int32_t count)
{
    const struct alignment *self = runner->command;
    const char **sides[SIDES];
    for (int side = 0; side < SIDES; side++) {
        sides[side] = allocate((size_t)count, sizeof(char *));
        for (int32_t i = 0; i < count; i++)
            sides[side][i] = lines[i]->text[side].bytes;
    }
    const attn_texts texts = {
        .size = sizeof texts, .count = count, .sources = sides[SOURCE], .targets = sides[TARGET]};
    attn_text_results *results = NULL;
    attn_status status = attn_text_align(runner->context, runner->translator, self->reverse, &texts,
                                         &lines[0]->options, &results);
    for (int32_t i = 0; i < count && status == ATTN_OK; i++) {
        lines[i]->results = results;
        lines[i]->item = i;
        lines[i]->shares_results = i + 1 < count;
        lines[i]->is_done = true;
    }
    for (int side = 0; side < SIDES; side++)
        free((void *)sides[side]);
    return status;
}

/* Nothing is searched, so one call takes all the lines. If it fails, each is tried alone. */
static void advance(struct runner *runner)
{
    struct alignment *self = runner->command;
    if (self->count && align(runner, self->waiting, self->count) != ATTN_OK) {
        for (int32_t i = 0; i < self->count; i++) {
            attn_status status = align(runner, &self->waiting[i], 1);
            if (status != ATTN_OK)
                runner_refuse(runner, self->waiting[i], status);
        }
    }
    self->count = 0;
}

/* Aligning no text finds what is wrong with the options. */
static void check_options(const struct runner *runner)
{
    char nothing[] = "";
    struct line blank = {.text = {{.bytes = nothing}, {.bytes = nothing}},
                         .options = runner->options};
    check_text(align(runner, (struct line *[]){&blank}, 1));
    attn_text_results_free(blank.results);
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

static void answer(struct runner *runner, const struct line *line, struct buffer *out)
{
    attn_text_result pair = line_result(line, 0);
    bool json = runner->format == FORMAT_JSONL;
    if (json) {
        pair.log_probability = pair.length ? pair.log_probability : NAN;
        json_open(runner, line, out);
        buffer_printf(out, ",\"target\":");
        append_json(out, result_text(&pair));
        json_hypothesis(runner, &pair, out);
        buffer_printf(out, ",\"links\":[");
    }
    append_links(runner, &pair, out);
    runner_plot(runner, line);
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
        {NULL, language_flags, &runner.options},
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
    runner.too_long_advice = "put each sentence on its own line";
    runner.begin = begin;
    runner.advance = advance;
    runner.answer = answer;
    runner_start(&runner, layout);
    if (self.reverse_path)
        self.reverse = load_reverse(&runner, self.reverse_path);
    check_options(&runner);
    self.waiting = allocate(MAX_BATCH, sizeof(struct line *));
    int status = runner_answer_all(&runner);
    free((void *)self.waiting);
    attn_translator_free(self.reverse);
    runner_free(&runner);
    return status;
}
