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
    "Usage: attn align --model FILE --source FILE --target FILE [OPTION]...\n"
    "       attn align --model FILE --tsv FILE [--columns S,T] [OPTION]...\n"
    "Link each target word to the source word that the model attends to most.\n"
    "Each pair gives a line of links SOURCE-TARGET (the Pharaoh format). Words are\n"
    "what white space separates, counted from 0.\n";

static const struct flag link_flags[] = {
    NUMBER(struct alignment, threshold, "threshold", 0, 1, "leave out links with less weight"),
    {0},
};

/* Word by word. That gives the tokens of the whole sentence, but that a tokenizer of whole words
 * would make one token of adjacent unknown words, which need a link each. */
static bool encode(struct runner *runner, struct sentence *sentence)
{
    for (int side = 0; side < SIDES; side++) {
        struct ids *tokens = &sentence->tokens[side];
        struct text rest = buffer_text(&sentence->text[side]);
        struct text word = take_word(&rest);
        for (int32_t number = 0; word.size; number++, word = take_word(&rest)) {
            tokenizer_encode(runner->tokenizers[side], word, tokens);
            while (sentence->words[side].count < tokens->count)
                ids_push(&sentence->words[side], number);
        }
        if (tokens->count == 0)
            return false;
        ids_push(tokens, runner->options.end_id);
    }
    return true;
}

static attn_hypotheses *run(struct runner *runner, struct batch *batch)
{
    attn_hypotheses *results = NULL;
    check(attn_model_score(runner->context, runner->model, batch_view(batch), &results));
    return results;
}

/* The end of the run of tokens that make up one word with the token at `first`. */
static size_t word_end(const struct ids *words, size_t first)
{
    size_t end = first;
    while (end < words->count && words->at[end] == words->at[first])
        end++;
    return end;
}

/* The source word with most weight from the target tokens `first` to `end`, or -1. The weight
 * between two words is the sum over the source's tokens, averaged over the target's. */
static int32_t strongest_word(const struct sentence *sentence, const attn_hypothesis *scored,
                              size_t first, size_t end, float threshold)
{
    const struct ids *words = &sentence->words[SOURCE];
    int32_t best = -1;
    double best_weight = 0;
    for (size_t start = 0, stop = 0; start < words->count; start = stop) {
        stop = word_end(words, start);
        double weight = 0;
        for (size_t row = first; row < end; row++)
            for (size_t column = start; column < stop; column++)
                weight += scored->weights[row * (size_t)scored->source_length + column];
        if (weight > best_weight) {
            best = words->at[start];
            best_weight = weight;
        }
    }
    return best_weight / (double)(end - first) >= threshold ? best : -1;
}

static void append_links(const struct runner *runner, const struct sentence *sentence,
                         struct buffer *out)
{
    const struct alignment *self = runner->command;
    const struct ids *words = &sentence->words[TARGET];
    attn_hypothesis scored = sentence_result(sentence, 0);
    int links = 0;
    for (size_t first = 0, end = 0; first < words->count; first = end) {
        end = word_end(words, first);
        int32_t source = strongest_word(sentence, &scored, first, end, self->threshold);
        if (source < 0)
            continue;
        if (runner->format == FORMAT_JSONL)
            buffer_printf(out, "%s[%d,%d]", links++ ? "," : "", source, words->at[first]);
        else
            buffer_printf(out, "%s%d-%d", links++ ? " " : "", source, words->at[first]);
    }
}

static void answer(struct runner *runner, const struct sentence *sentence, struct buffer *out)
{
    struct text target = buffer_text(&sentence->text[TARGET]);
    bool json = runner->format == FORMAT_JSONL;
    if (json) {
        attn_hypothesis scored = {.log_probability = NAN};
        if (sentence->results)
            scored = sentence_result(sentence, 0);
        json_open(runner, sentence, out);
        buffer_printf(out, ",\"target\":");
        append_json(out, target);
        json_hypothesis(runner, &scored, out);
        buffer_printf(out, ",\"links\":[");
    }
    if (sentence->results) {
        append_links(runner, sentence, out);
        runner_plot(runner, sentence, target);
    }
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
    runner.encode = encode;
    runner.run = run;
    runner.answer = answer;
    runner_start(&runner, &layout);
    int status = runner_answer_all(&runner);
    runner_free(&runner);
    return status;
}
