/* A model's tokenizers, kept in its file under the names that <attn/model.h> gives. */
#ifndef TOOLS_TEXT_ASSETS_H
#define TOOLS_TEXT_ASSETS_H

#include <attn/model.h>

#include "base/common.h"
#include "text/tokenizer.h"

/* The flags that the model was trained with, as lines NAME=VALUE. */
#define RECIPE_ASSET "training.recipe"

/* Stores a side's SentencePiece model, and the list of its tokens. */
void assets_store(attn_model *model, int side, struct text bytes,
                  const struct tokenizer *tokenizer);

/* Dies unless the model, which came from `path`, has a tokenizer that fits it. */
struct tokenizer *assets_load(const attn_model *model, int side, const char *path);

#endif
