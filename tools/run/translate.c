/* attn translate */
#include <string.h>

#include "base/compute.h"
#include "commands.h"
#include "run/escape.h"
#include "run/runner.h"

struct translation {
    const char *source, *tsv, *prefix_file, *prefix;
    int32_t column;
    bool header, quoted, sample;
    struct buffer banned_names;
    struct ids banned;
    attn_search_options search;
};

#define T struct translation

static const char introduction[] =
    "Usage: attn translate --model FILE [OPTION]... < TEXT > TRANSLATION\n"
    "Translate raw text, giving one line for each line, in order and as it arrives.\n";

static const char *const length_penalties[] = {"none", "average", "gnmt", NULL};
static const char *const stopping_rules[] = {"beam_ended", "exact", NULL};

static const struct flag text_flags[] = {
    STRING(T, source, "source", "FILE", "read this, plain or gzipped, and not standard input"),
    STRING(T, tsv, "tsv", "FILE", "read a column of this tab-separated file"),
    NUMBER(T, column, "column", 1, MAX_LINE_BYTES, "that column"),
    SWITCH(T, header, "header", "its first line names the columns"),
    SWITCH(T, quoted, "quoted", "its fields are quoted as a spreadsheet does it"),
    {0},
};

static const struct flag search_flags[] = {
    NUMBER(T, search.beam, "beam", 1, ATTN_MAX_BEAM, "hypotheses to keep; 1 is greedy search"),
    NUMBER(T, search.n_best, "n-best", 1, ATTN_MAX_BEAM,
           "translations to give for each line, separated by tabs in text"),
    NUMBER(T, search.min_length, "min-length", 0, 4 * MAX_SENTENCE_TOKENS,
           "tokens that must come before the end"),
    NUMBER(T, search.max_length, "max-length", 0, 4 * MAX_SENTENCE_TOKENS,
           "cut off at N tokens, plus the next option times the source's"),
    NUMBER(T, search.max_length_ratio, "max-length-ratio", 0, 16,
           "see --max-length; 0 when only that is given"),
    CHOICE(T, search.length_penalty, "length-penalty", length_penalties,
           "what divides the log-probability"),
    NUMBER(T, search.length_alpha, "length-alpha", 0, 10, "that penalty's exponent"),
    NUMBER(T, search.coverage_penalty, "coverage-penalty", 0, 100,
           "the cost of leaving source tokens unattended"),
    CHOICE(T, search.stopping, "stopping", stopping_rules, "when the search ends"),
    NUMBER(T, search.no_repeat_ngram, "no-repeat-ngram", 0, MAX_SENTENCE_TOKENS,
           "no run of N tokens comes twice; 0 allows any"),
    FLAG(T, banned_names, "ban", FLAG_LIST, .argument = "TOKEN",
         .help = "never give this token, such as '<unk>'; may be repeated"),
    STRING(T, prefix, "prefix", "TEXT", "start every translation with this"),
    STRING(T, prefix_file, "prefix-file", "FILE", "start each with its line of this file"),
    NUMBER(T, search.start_id, "start-id", 0, INT32_MAX, "a first input other than the model's"),
    NUMBER(T, search.end_id, "end-id", 0, INT32_MAX, "an end token other than the model's"),
    {0},
};

static const struct flag sampling_flags[] = {
    SWITCH(T, sample, "sample", "draw translations at random; --beam is then --n-best by default"),
    NUMBER(T, search.temperature, "temperature", 1e-6, 1e6, "divides the logits"),
    NUMBER(T, search.top_k, "top-k", 0, INT32_MAX, "draw from the N likeliest tokens; 0 for all"),
    NUMBER(T, search.top_p, "top-p", 1e-6, 1, "then from the fewest that reach this probability"),
    SEED(T, search.seed, "seed", "with the sentence, decides the draws"),
    {0},
};

static void reconcile(struct translation *self, const struct command_line *line)
{
    attn_search_options *search = &self->search;
    if (!flag_given(line, "beam") && (self->sample || search->n_best > search->beam))
        search->beam = search->n_best;
    if (search->n_best > search->beam)
        die_of_usage("--n-best %d needs a --beam at least as wide", search->n_best);
    if (flag_given(line, "max-length") && !flag_given(line, "max-length-ratio"))
        search->max_length_ratio = 0;
    if (search->max_length == 0 && search->max_length_ratio == 0)
        die_of_usage("--max-length and --max-length-ratio cannot both be 0");
    if (!self->sample &&
        (flag_given(line, "temperature") || flag_given(line, "top-k") || flag_given(line, "top-p")))
        die_of_usage("--temperature, --top-k and --top-p need --sample");
    if (self->source && self->tsv)
        die_of_usage("give --source or --tsv, not both");
    if (!self->tsv && (self->header || self->quoted || flag_given(line, "column")))
        die_of_usage(
            "--column, --header and --quoted apply to --tsv only; --tsv - is standard input");
    if (self->prefix && self->prefix_file)
        die_of_usage("give --prefix or --prefix-file, not both");
    if (self->sample)
        search->flags |= ATTN_SEARCH_SAMPLE;
}

static struct pair_layout locate(const struct translation *self)
{
    const char *path = self->tsv ? self->tsv : self->source;
    struct pair_layout layout = {
        .paths = {path ? path : "-", self->prefix_file},
        .columns = {self->tsv ? self->column : 0},
        .header = self->header,
        .quoted = self->quoted,
    };
    if (self->prefix_file && !strcmp(self->prefix_file, "-") && !strcmp(layout.paths[SOURCE], "-"))
        die_of_usage("only one file can be standard input");
    return layout;
}

/* A name stands for its token both inside a word and at the start of one. */
static void find_banned(struct translation *self, const struct tokenizer *tokenizer)
{
    struct buffer marked = {0};
    for (struct text rest = buffer_text(&self->banned_names); rest.size;) {
        struct text name = text_of(rest.bytes);
        rest = text_after(rest, name.size + 1);
        marked.size = 0;
        buffer_printf(&marked, WORD_MARK "%s", name.bytes);
        int32_t ids[] = {tokenizer_find(tokenizer, name),
                         tokenizer_find(tokenizer, buffer_text(&marked))};
        if (ids[0] < 0 && ids[1] < 0)
            die("--ban: '%s' is not one of the model's tokens; --format jsonl shows how a "
                "translation is split into them",
                name.bytes);
        for (size_t i = 0; i < COUNT_OF(ids); i++)
            if (ids[i] >= 0)
                ids_push(&self->banned, ids[i]);
    }
    buffer_free(&marked);
}

/* The target side holds the forced prefix. */
static bool encode(struct runner *runner, struct sentence *sentence)
{
    const struct translation *self = runner->command;
    struct ids *source = &sentence->tokens[SOURCE];
    tokenizer_encode(runner->tokenizers[SOURCE], buffer_text(&sentence->text[SOURCE]), source);
    if (source->count == 0 || is_blank(buffer_text(&sentence->text[SOURCE])))
        return false;
    ids_push(source, runner->options.end_id);
    struct text prefix =
        self->prefix ? text_of(self->prefix) : buffer_text(&sentence->text[TARGET]);
    if (prefix.size)
        tokenizer_encode(runner->tokenizers[TARGET], prefix, &sentence->tokens[TARGET]);
    return true;
}

static attn_hypotheses *run(struct runner *runner, struct batch *batch)
{
    const struct translation *self = runner->command;
    attn_batch sources = *batch_view(batch);
    attn_search_options search = self->search;
    attn_tensor banned;
    if (self->banned.count)
        search.banned =
            attn_tensor_1d(&banned, ATTN_INT32, self->banned.at, (int64_t)self->banned.count);
    if (self->prefix || self->prefix_file)
        search.prefixes = sources.target;
    sources.target = sources.target_lengths = NULL;
    if (runner->prints_weights || runner_plots(runner))
        search.flags |= ATTN_SEARCH_KEEP_WEIGHTS;
    attn_hypotheses *results = NULL;
    check(attn_model_translate(runner->context, runner->model, &sources, &search, &results));
    return results;
}

/* Replaces `text` with a hypothesis's, without its end token. */
static struct text decode(const struct runner *runner, const struct sentence *sentence,
                          int32_t rank, struct buffer *text)
{
    attn_hypothesis hypothesis = sentence_result(sentence, rank);
    int32_t length = hypothesis.length - !(hypothesis.flags & ATTN_HYPOTHESIS_CUT_OFF);
    text->size = 0;
    tokenizer_decode(runner->tokenizers[TARGET], hypothesis.tokens, (size_t)length, text);
    return buffer_text(text);
}

static void answer_json(const struct runner *runner, const struct sentence *sentence,
                        struct buffer *text, struct buffer *out)
{
    int32_t count = attn_hypotheses_count(sentence->results, sentence->item);
    json_open(runner, sentence, out);
    buffer_printf(out, ",\"text\":");
    append_json(out, count ? decode(runner, sentence, 0, text) : text_of(""));
    buffer_printf(out, ",\"hypotheses\":[");
    for (int32_t rank = 0; rank < count; rank++) {
        attn_hypothesis hypothesis = sentence_result(sentence, rank);
        buffer_printf(out, "%s{\"text\":", rank ? "," : "");
        append_json(out, decode(runner, sentence, rank, text));
        buffer_printf(out, ",\"score\":");
        append_json_number(out, hypothesis.score);
        buffer_printf(out, ",\"cut_off\":%s",
                      hypothesis.flags & ATTN_HYPOTHESIS_CUT_OFF ? "true" : "false");
        json_hypothesis(runner, &hypothesis, out);
        buffer_printf(out, "}");
    }
    buffer_printf(out, "]}");
}

static void answer(struct runner *runner, const struct sentence *sentence, struct buffer *out)
{
    struct buffer text = {0};
    if (runner->format == FORMAT_JSONL) {
        answer_json(runner, sentence, &text, out);
    } else {
        int32_t count = attn_hypotheses_count(sentence->results, sentence->item);
        for (int32_t rank = 0; rank < count; rank++) {
            buffer_append(out, text_of(rank ? "\t" : ""));
            append_plain(out, decode(runner, sentence, rank, &text));
        }
    }
    if (sentence->results && runner->plot.path)
        runner_plot(runner, sentence, decode(runner, sentence, 0, &text));
    buffer_free(&text);
}

int command_translate(struct command_line *line)
{
    struct translation self = {.column = 1};
    struct runner runner;
    runner_init(&runner);
    check(attn_search_options_init(&self.search, sizeof self.search));
    const struct flag_group groups[] = {
        {"Model and output", runner_flags, &runner},
        {"Text", text_flags, &self},
        {"Search", search_flags, &self},
        {"Sampling", sampling_flags, &self},
        {"Computation", compute_flags, &runner.compute},
        {0},
    };
    flags_parse(line, groups);
    if (line->wants_help)
        flags_help(introduction, groups);
    reconcile(&self, line);

    runner.command = &self;
    runner.beam = self.search.beam;
    runner.encode = encode;
    runner.run = run;
    runner.answer = answer;
    struct pair_layout layout = locate(&self);
    runner_start(&runner, &layout);
    find_banned(&self, runner.tokenizers[TARGET]);
    int status = runner_answer_all(&runner);
    runner_free(&runner);
    buffer_free(&self.banned_names);
    ids_free(&self.banned);
    return status;
}
