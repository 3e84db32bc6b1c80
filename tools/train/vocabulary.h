/* A new model's tokenizers and text rules. */
#ifndef TOOLS_TRAIN_VOCABULARY_H
#define TOOLS_TRAIN_VOCABULARY_H

#include "learn/learn.h"
#include "train/corpus.h"
#include "train/given.h"
#include "train/ranks.h"
#include "train/recipe.h"

static inline void check_learning(attn_status status)
{
    if (status != ATTN_OK)
        die("%s", learn_error());
}

static inline const char *tokenizer_asset(int side)
{
    return side == SOURCE ? "source.tokenizer" : "target.tokenizer";
}

/* Learns the tokenizers, from a sample of bounded size, and makes a model that has them. */
attn_model *vocabulary_create_model(struct spool *text, const struct recipe *recipe,
                                    const struct given_text *given, struct ranks ranks);

/* Stores the lists of tokens, for programs that have no SentencePiece. */
void vocabulary_list(attn_model *model);

struct survey *survey_of(struct spool *text);

#endif
