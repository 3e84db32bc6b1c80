#include "train/vocabulary.h"

#include <stdlib.h>
#include <string.h>

#include "text/tokenizer.h"
#include "train/shuffle.h"

enum {
    SAMPLE_BYTES_PER_PAIR = 128, /* Bounds a side's sample when sentences are long. */
    LEAST_SAMPLE_BYTES = 1 << 20,
    LONGEST_SAMPLED = 4192, /* SentencePiece ignores longer sentences. */
    LEAST_MERGES = 200
};

/* Appends one side of the same randomly chosen pairs, each followed by a newline. */
static void take_sample(struct spool *text, const struct recipe *recipe, int side,
                        struct buffer *sample)
{
    double budget = (double)greater((int64_t)recipe->tokenizer_sample * SAMPLE_BYTES_PER_PAIR,
                                    LEAST_SAMPLE_BYTES);
    double fitting = (double)text->count * budget / (double)text->bytes[side];
    int64_t wanted =
        fitting < recipe->tokenizer_sample ? (int64_t)fitting + 1 : recipe->tokenizer_sample;
    spool_rewind(text);
    for (int64_t i = 0; i < text->count; i++) {
        spool_next(text);
        if (text->sides[side].size <= LONGEST_SAMPLED &&
            (wanted >= text->count || shuffled(0, i, text->count) < wanted)) {
            buffer_append(sample, buffer_text(&text->sides[side]));
            buffer_append(sample, text_of("\n"));
        }
    }
    if (sample->size == 0)
        die("%s: every %s line has over %d bytes; put each sentence on its own line", text->name,
            side_name(side), LONGEST_SAMPLED);
}

struct tokenizer *vocabulary_load(const struct buffer *model)
{
    struct buffer error = {0};
    struct tokenizer *tokenizer = tokenizer_load(buffer_text(model), &error);
    if (!tokenizer)
        die("SentencePiece rejects the tokenizer that it made: %s", error.bytes);
    return tokenizer;
}

static void learn(const struct buffer *sample, int32_t kind, int32_t size, struct buffer *model)
{
    if (!tokenizer_learn(buffer_text(sample), tokenizer_kinds[kind], size, model))
        die("cannot learn a vocabulary from this text: %s", model->bytes);
}

/* The commonest characters, as SentencePiece normalises them. */
static struct tokenizer *learn_alphabet(const struct buffer *sample, int32_t size)
{
    struct buffer model = {0};
    learn(sample, TOKENIZER_CHAR, size, &model);
    struct tokenizer *alphabet = vocabulary_load(&model);
    buffer_free(&model);
    return alphabet;
}

/* Puts a space for each character that is not among the `size` commonest. */
static void drop_rare_characters(struct buffer *sample, int32_t size)
{
    struct tokenizer *alphabet = learn_alphabet(sample, size);
    struct buffer kept = {0};
    struct ids ids = {0};
    for (struct text rest = buffer_text(sample); rest.size;) {
        struct text sentence = {rest.bytes, strcspn(rest.bytes, "\n")};
        rest = text_after(rest, sentence.size + 1);
        ids.count = 0;
        tokenizer_encode(alphabet, sentence, &ids);
        for (size_t i = 0; i < ids.count; i++) {
            struct text piece = tokenizer_piece(alphabet, ids.at[i]);
            bool is_space = ids.at[i] == UNKNOWN_ID || text_equals(piece, text_of(WORD_MARK));
            buffer_append(&kept, is_space ? text_of(" ") : piece);
        }
        buffer_append(&kept, text_of("\n"));
    }
    buffer_free(sample);
    *sample = kept;
    ids_free(&ids);
    tokenizer_free(alphabet);
}

/* SentencePiece refuses a subword vocabulary that cannot hold every character, but --vocab is only
 * an upper bound. A small corpus gets few subwords, so that each is seen often enough to learn. */
static int32_t fit_subwords(struct buffer *sample, const struct recipe *recipe, int64_t pairs)
{
    struct tokenizer *alphabet = learn_alphabet(sample, MAX_VOCABULARY);
    int32_t characters = tokenizer_size(alphabet);
    tokenizer_free(alphabet);
    if (characters > recipe->vocabulary) {
        note("The text has %d distinct characters, too many for --vocab %d: the rarest will be "
             "unknown.",
             characters - RESERVED_IDS, recipe->vocabulary);
        drop_rare_characters(sample, recipe->vocabulary - 1);
    }
    if (recipe->merges_per_pair == 0)
        return recipe->vocabulary;
    int64_t merges = greater(LEAST_MERGES, (int64_t)(recipe->merges_per_pair * (double)pairs));
    return (int32_t)lesser(recipe->vocabulary, characters + merges);
}

void vocabulary_learn(struct spool *text, const struct recipe *recipe, struct buffer models[SIDES])
{
    for (int side = 0; side < (recipe->joint_vocabulary ? 1 : SIDES); side++) {
        struct buffer sample = {0};
        take_sample(text, recipe, side, &sample);
        if (recipe->joint_vocabulary)
            take_sample(text, recipe, TARGET, &sample);
        bool own_kind = side == SOURCE && recipe->source_tokenizer != UNSET;
        int32_t kind = own_kind ? recipe->source_tokenizer : recipe->tokenizer;
        bool subwords = kind == TOKENIZER_BPE || kind == TOKENIZER_UNIGRAM;
        int32_t size = subwords ? fit_subwords(&sample, recipe, text->count) : recipe->vocabulary;
        learn(&sample, kind, size, &models[side]);
        buffer_free(&sample);
    }
    if (recipe->joint_vocabulary)
        buffer_append(&models[TARGET], buffer_text(&models[SOURCE]));
}
