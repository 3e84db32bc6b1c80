/* A new model's tokenizers and text rules. */
#ifndef TOOLS_TRAIN_VOCABULARY_H
#define TOOLS_TRAIN_VOCABULARY_H

#include "learn/learn.h"
#include "train/corpus.h"
#include "train/ranks.h"
#include "train/recipe.h"

/* What the user brings, in place of what would be learnt. */
struct given_text {
    const char *tokenizers[SIDES]; /* Paths. */
    const char *source_prefix;
    struct buffer models[SIDES]; /* Empty where one is to be learnt. */
};

extern const struct flag given_text_flags[];

/* Reads the tokenizers, or dies. */
void given_text_read(struct given_text *given);

/* For a joint vocabulary: one that is given serves both sides. */
void given_text_share(struct given_text *given);

/* Dies if it is not what the model in the checkpoint at `path` was given. */
void given_text_require_same(const struct given_text *given, const attn_model *model,
                             const char *path);
void given_text_free(struct given_text *given);

struct vocabulary {
    struct survey *survey; /* NULL without text rules. */
    struct rule_settings settings;
};

/* Learns the tokenizers, from a sample of bounded size, and makes a model that has them. */
attn_model *vocabulary_create_model(struct vocabulary *vocabulary, struct spool *text,
                                    const struct recipe *recipe, const struct given_text *given,
                                    struct ranks ranks);

/* Completes the model's assets, now that the text's lengths in tokens are known. */
void vocabulary_finish(struct vocabulary *vocabulary, attn_model *model,
                       const struct corpus *corpus);

#endif
