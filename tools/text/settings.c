#include "text/settings.h"

#include <string.h>

#include "learn/learn.h"
#include "text/translator.h"

#define RULES_ASSET "text.rules"
#define S struct search_settings

static const char *const splits[] = {"auto", "lines", "sentences", NULL};
static const char *const rule_states[] = {"auto", "no", "yes", NULL};
static const char *const length_penalties[] = {"none", "average", "gnmt", NULL};
static const char *const stopping_rules[] = {"beam_ended", "exact", "beam_settled", NULL};

/* Their names are the keys of the model's rules too. */
const struct flag rule_flags[] = {
    CHOICE(attn_text_options, split, "split", splits, "what the model gets at a time"),
    CHOICE(attn_text_options, lower, "lower", rule_states,
           "give it a sentence in capitals in ordinary case"),
    CHOICE(attn_text_options, carry, "carry", rule_states,
           "copy markup, and what it cannot read, into the translation"),
    {0},
};

const struct flag language_flags[] = {
    STRING(attn_text_options, source_language, "source-language", "CODE",
           "for a model of several languages, the source's; 'attn info' lists the codes"),
    STRING(attn_text_options, target_language, "target-language", "CODE", "and the one to write"),
    {0},
};

const struct flag search_flags[] = {
    NUMBER(S, options.beam, "beam", 1, ATTN_MAX_BEAM,
           "hypotheses to keep; by default the model's, or else 5 to translate and 1 to generate"),
    FLAG(S, options.length_penalty, "length-penalty", FLAG_CHOICE, .choices = length_penalties,
         .help = "what divides the log-probability", .hint = "its exponent is --length-alpha"),
    NUMBER(S, options.length_alpha, "length-alpha", 0, 10, "that penalty's exponent"),
    NUMBER(S, options.coverage_penalty, "coverage-penalty", 0, 100,
           "the cost of leaving source tokens unattended"),
    CHOICE(S, options.stopping, "stopping", stopping_rules, "when the search ends"),
    NUMBER(S, options.no_repeat_ngram, "no-repeat-ngram", 0, MAX_SENTENCE_TOKENS,
           "no run of N tokens comes twice; 0 allows any"),
    NUMBER(S, options.repetition_penalty, "repetition-penalty", 0.01, 100,
           "above 1, makes the tokens already written less likely"),
    {0},
};

const struct flag length_flags[] = {
    NUMBER(S, options.min_length, "min-length", 0, 4 * MAX_SENTENCE_TOKENS,
           "tokens that must come before the end"),
    NUMBER(S, options.max_length, "max-length", 0, 4 * MAX_SENTENCE_TOKENS,
           "cut off at N tokens, plus the next option times the source's; without either, "
           "the model's own limit applies"),
    NUMBER(S, options.max_length_ratio, "max-length-ratio", 0, 16,
           "see --max-length; 0 when only that is given"),
    {0},
};

const struct flag sampling_flags[] = {
    SWITCH(S, sample, "sample", "draw answers at random; --no-sample overrides a model that does"),
    NUMBER(S, options.temperature, "temperature", 1e-6, 1e6, "divides the logits"),
    NUMBER(S, options.top_k, "top-k", 0, INT32_MAX, "draw from the N likeliest tokens; 0 for all"),
    NUMBER(S, options.top_p, "top-p", 1e-6, 1, "then from the fewest that reach this probability"),
    {0},
};

void search_settings_init(struct search_settings *search)
{
    search->sample = false;
    check(attn_search_options_unset(&search->options, sizeof search->options));
}

void search_settings_finish(struct search_settings *search, const struct command_line *line)
{
    attn_search_options *options = &search->options;
    if (search->sample || flag_given(line, "no-sample"))
        options->flags &= ~(uint32_t)ATTN_SEARCH_SAMPLE_UNSET;
    if (search->sample)
        options->flags |= ATTN_SEARCH_SAMPLE;
    if (options->beam != ATTN_UNSET && options->n_best > options->beam)
        die_of_usage("--n-best %d needs a --beam at least as wide", options->n_best);
    if (options->max_length == 0 && options->max_length_ratio <= 0)
        die_of_usage("--max-length and --max-length-ratio cannot both be 0");
}

void parse_with_search(struct command_line *line, const char *introduction,
                       const struct flag_group *groups, struct search_settings *search)
{
    search_settings_init(search);
    flags_parse(line, groups);
    if (line->wants_help)
        flags_help(introduction, groups);
    search_settings_finish(search, line);
}

struct search_settings search_settings_resolve(const struct search_settings *search,
                                               const attn_model *model, const char *prefix)
{
    struct search_settings resolved = *search;
    struct buffer own = {0};
    if (model) {
        buffer_append(&own, prefix ? text_of(prefix) : asset_text(model, PREFIX_ASSET));
        check(attn_model_search_options(model, own.bytes, &resolved.options));
    }
    buffer_free(&own);
    resolved.sample = resolved.options.flags & ATTN_SEARCH_SAMPLE;
    const attn_search_options *given = &search->options;
    if (!resolved.sample && (given->temperature > 0 || given->top_k >= 0 || given->top_p > 0))
        die_of_usage("--temperature, --top-k and --top-p need --sample");
    return resolved;
}

void store_search(attn_model *model, const struct search_settings *search)
{
    struct search_settings tolerant = *search;
    tolerant.options.flags |= ATTN_SEARCH_SKIP_UNSUPPORTED;
    (void)search_settings_resolve(&tolerant, model, NULL);
    check(attn_model_set_search(model, &search->options));
}

void store_languages(attn_model *model, const attn_text_options *options)
{
    const char *codes[SIDES] = {options->source_language, options->target_language};
    for (int side = 0; side < SIDES; side++)
        if (codes[side])
            check(attn_model_set_asset(model, language_asset(side), codes[side],
                                       strlen(codes[side])));
    if (store_language_token(model) != ATTN_OK)
        die("%s", learn_error());
}

/* The rules are lines NAME=VALUE. Takes the first off, with its end. */
static struct text take_line(struct text *rules)
{
    const char *end = memchr(rules->bytes, '\n', rules->size);
    struct text line = {rules->bytes, end ? (size_t)(end - rules->bytes) : rules->size};
    *rules = text_after(*rules, line.size + (end != NULL));
    return line;
}

/* The field of `options` that a line of the rules is about, if any. */
static int32_t *choice_of(struct text line, attn_text_options *options)
{
    for (const struct flag *flag = rule_flags; flag->name; flag++) {
        size_t size = strlen(flag->name);
        if (text_starts_with(line, flag->name) && text_starts_with(text_after(line, size), "="))
            return (void *)((char *)options + flag->offset);
    }
    return NULL;
}

attn_text_options stored_rule_choices(const attn_model *model)
{
    attn_text_options options = {0};
    for (struct text rest = asset_text(model, RULES_ASSET); rest.size;) {
        struct text line = take_line(&rest);
        int32_t *choice = choice_of(line, &options);
        if (choice)
            *choice = memmem(line.bytes, line.size, "=yes", 4) ? ATTN_TEXT_ON : ATTN_TEXT_OFF;
    }
    return options;
}

void store_rule_choices(attn_model *model, const attn_text_options *options)
{
    if (!options->split && !options->lower && !options->carry)
        return;
    attn_text_options given = *options;
    struct buffer rules = {0};
    for (struct text rest = asset_text(model, RULES_ASSET); rest.size;) {
        struct text line = take_line(&rest);
        const int32_t *choice = choice_of(line, &given);
        if (!choice || *choice == ATTN_TEXT_AUTO) {
            buffer_append(&rules, line);
            buffer_append(&rules, text_of("\n"));
        }
    }
    for (const struct flag *flag = rule_flags; flag->name; flag++) {
        const int32_t *choice = (const void *)((const char *)options + flag->offset);
        if (*choice != ATTN_TEXT_AUTO)
            buffer_printf(&rules, "%s=%s\n", flag->name, rule_states[*choice]);
    }
    check(attn_model_set_asset(model, RULES_ASSET, rules.bytes, rules.size));
    buffer_free(&rules);
}
