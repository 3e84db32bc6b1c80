#include "train/vocabulary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "train/shuffle.h"

enum {
    SAMPLE_BYTES_PER_PAIR = 128, /* Bounds a side's sample when sentences are long. */
    LEAST_SAMPLE_BYTES = 1 << 20,
    LONGEST_SAMPLED = 4192, /* SentencePiece ignores longer sentences. */
    LEAST_MERGES = 200
};

static const char *const vocabulary_assets[SIDES] = {"source.vocabulary", "target.vocabulary"};

/* Appends one side of the same randomly chosen pairs, each followed by a newline. */
static void take_sample(struct spool *text, const struct recipe *recipe, int side,
                        const char *prefix, struct buffer *sample)
{
    double budget = (double)greater((int64_t)recipe->tokenizer_sample * SAMPLE_BYTES_PER_PAIR,
                                    LEAST_SAMPLE_BYTES);
    double fitting = (double)text->count * budget / (double)text->bytes[side];
    int64_t wanted =
        fitting < recipe->tokenizer_sample ? (int64_t)fitting + 1 : recipe->tokenizer_sample;
    struct text lead = text_of(side == SOURCE && prefix ? prefix : "");
    spool_rewind(text);
    for (int64_t i = 0; i < text->count; i++) {
        (void)spool_next(text);
        if (lead.size + text->sides[side].size <= LONGEST_SAMPLED &&
            (wanted >= text->count || shuffled(0, i, text->count) < wanted)) {
            buffer_append(sample, lead);
            buffer_append(sample, text_of(lead.size ? " " : ""));
            buffer_append(sample, buffer_text(&text->sides[side]));
            buffer_append(sample, text_of("\n"));
        }
    }
    if (sample->size == 0)
        die("%s: every %s line has over %d bytes; put each sentence on its own line", text->name,
            side_name(side), LONGEST_SAMPLED);
}

static bool is_learning;

/* SentencePiece meets some text that it cannot learn from with exit(-1). */
static void explain_exit(void)
{
    if (!is_learning)
        return;
    complain("SentencePiece cannot learn a vocabulary from this text; try another --tokenizer");
    _exit(EXIT_FAILURE);
}

/* A small corpus gets few subwords, so that each is seen often enough to learn. */
static void learn(struct spool *text, const struct recipe *recipe, int side, const char *prefix,
                  struct buffer *model)
{
    struct buffer sample = {0};
    take_sample(text, recipe, side, prefix, &sample);
    if (recipe->joint_vocabulary)
        take_sample(text, recipe, TARGET, prefix, &sample);
    bool own_kind = side == SOURCE && recipe->source_tokenizer != UNSET;
    int64_t merges =
        greater(LEAST_MERGES, (int64_t)(recipe->merges_per_pair * (double)text->count));
    struct tokenizer_recipe wanted = {
        .kind = tokenizer_kinds[own_kind ? recipe->source_tokenizer : recipe->tokenizer],
        .vocabulary = recipe->vocabulary,
        .merges = recipe->merges_per_pair > 0 ? (int32_t)lesser(merges, MAX_VOCABULARY) : 0,
        .is_lossless = recipe->text_rules,
    };
    struct learnt_tokenizer learnt = {0};
    is_learning = atexit(explain_exit) == 0;
    attn_status status = learn_tokenizer(sample.bytes, sample.size, &wanted, &learnt);
    is_learning = false;
    if (status != ATTN_OK)
        die("cannot learn a vocabulary from the %ss of %s: %s", side_name(side), text->name,
            learn_error());
    if (learnt.characters + RESERVED_IDS > recipe->vocabulary)
        note("The text has %d distinct characters, too many for --vocab %d: the rarest will be "
             "unknown.",
             learnt.characters, recipe->vocabulary);
    buffer_append(model, (struct text){learnt.bytes, learnt.size});
    free(learnt.bytes);
    buffer_free(&sample);
}

struct survey *survey_of(struct spool *text)
{
    struct survey *survey = NULL;
    check_learning(survey_create(&survey));
    spool_rewind(text);
    for (int64_t i = 0; i < text->count; i++) {
        (void)spool_next(text);
        const struct buffer *sides = text->sides;
        check_learning(survey_add(survey, sides[SOURCE].bytes, sides[SOURCE].size,
                                  sides[TARGET].bytes, sides[TARGET].size));
    }
    return survey;
}

static void choose_tokenizers(struct spool *text, const struct recipe *recipe,
                              const struct given_text *given, struct ranks ranks,
                              struct learnt_tokenizer tokenizers[SIDES])
{
    if (!given->models[SOURCE].size || !given->models[TARGET].size)
        note("Learning the vocabulary from %" PRId64 " pair%s.", text->count, plural(text->count));
    struct buffer bytes = {0};
    for (int side = 0; side < SIDES; side++) {
        if (side == SOURCE || !recipe->joint_vocabulary) {
            bytes.size = 0;
            buffer_append(&bytes, buffer_text(&given->models[side]));
            if (!bytes.size && ranks.own == 0)
                learn(text, recipe, side, given->source_prefix, &bytes);
            ranks_broadcast(&bytes);
        }
        check_learning(
            adopt_tokenizer(bytes.bytes, bytes.size, tokenizer_asset(side), &tokenizers[side]));
    }
    buffer_free(&bytes);
}

attn_model *vocabulary_create_model(struct spool *text, const struct recipe *recipe,
                                    const struct given_text *given, struct ranks ranks)
{
    struct learnt_tokenizer tokenizers[SIDES] = {0};
    choose_tokenizers(text, recipe, given, ranks, tokenizers);
    attn_model_options options =
        recipe_model(recipe, tokenizers[SOURCE].tokens, tokenizers[TARGET].tokens);
    options.start_id = tokenizers[TARGET].start_id;
    options.end_id = tokenizers[TARGET].end_id;
    attn_model *model = NULL;
    check(attn_model_create(&options, &model));

    int32_t source_end = tokenizers[SOURCE].end_id;
    struct rule_settings settings = {
        .is_rewritten = recipe->text_rules,
        .source_end = source_end == options.end_id ? -1 : source_end,
    };
    for (int side = 0; side < SIDES; side++) {
        settings.is_lossless[side] = recipe->text_rules && !given->models[side].size;
        check(attn_model_set_asset(model, tokenizer_asset(side), tokenizers[side].bytes,
                                   tokenizers[side].size));
        free(tokenizers[side].bytes);
    }
    struct survey *survey = survey_of(text);
    check_learning(store_rules(model, survey, &settings));
    survey_free(survey);
    given_text_store(given, model);
    vocabulary_list(model);
    return model;
}

void vocabulary_list(attn_model *model)
{
    attn_translator *translator = translator_of(model, "the new model");
    for (int side = 0; side < SIDES; side++) {
        struct buffer list = {0};
        const char *piece = NULL;
        for (int32_t id = 0; (piece = attn_text_piece(translator, side, id)); id++) {
            for (; *piece; piece++) /* A user's tokenizer may have a newline in a piece. */
                buffer_append(&list, (struct text){*piece == '\n' ? " " : piece, 1});
            buffer_append(&list, text_of("\n"));
        }
        check(attn_model_set_asset(model, vocabulary_assets[side], list.bytes, list.size));
        buffer_free(&list);
    }
    attn_translator_free(translator);
}
