/* attn align */
#include <math.h>

#include "base/compute.h"
#include "commands.h"
#include "run/escape.h"
#include "run/runner.h"

struct alignment {
    float threshold;
};

static const char introduction[] =
    "Usage: attn align --model PATH --source FILE --target FILE [OPTION]...\n"
    "       attn align --model PATH --tsv FILE [--columns S,T] [OPTION]...\n"
    "Link each target word to the source word that the model attends to most.\n"
    "Each pair gives a line of links SOURCE-TARGET (the Pharaoh format). Words are\n"
    "what white space separates, counted from 0.\n";

static const struct flag link_flags[] = {
    NUMBER(struct alignment, threshold, "threshold", 0, 1, "leave out links with less weight"),
    {0},
};

static attn_text_results *run(struct runner *runner, attn_texts texts, attn_text_options options)
{
    attn_text_results *results = NULL;
    check_text(attn_text_align(runner->context, runner->translator, &texts, &options, &results));
    return results;
}

static void append_links(const struct runner *runner, const attn_text_result *pair,
                         struct buffer *out)
{
    const struct alignment *self = runner->command;
    int links = 0;
    for (int32_t word = 0; word < pair->word_count; word++) {
        int32_t source = pair->links[word];
        if (source < 0 || pair->link_weights[word] < self->threshold)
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
    if ((files.columns || files.header || files.quoted) && !files.tsv)
        die_of_usage("--columns, --header and --quoted apply to --tsv only");

    runner.command = &self;
    runner.needs_attention = true;
    runner.run = run;
    runner.answer = answer;
    runner_start(&runner, &layout);
    int status = runner_answer_all(&runner);
    runner_free(&runner);
    return status;
}
