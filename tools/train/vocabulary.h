/* Learning the tokenizers, from a sample of bounded size. */
#ifndef TOOLS_TRAIN_VOCABULARY_H
#define TOOLS_TRAIN_VOCABULARY_H

#include "train/recipe.h"
#include "train/spool.h"

/* Appends each side's SentencePiece model to its buffer. */
void vocabulary_learn(struct spool *text, const struct recipe *recipe, struct buffer models[SIDES]);

/* Loads what vocabulary_learn() gave. */
struct tokenizer *vocabulary_load(const struct buffer *model);

#endif
