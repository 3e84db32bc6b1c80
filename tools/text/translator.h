/* libattn-text, for a program that dies of errors. */
#ifndef TOOLS_TEXT_TRANSLATOR_H
#define TOOLS_TEXT_TRANSLATOR_H

#include <attn/text.h>

#include "base/buffer.h"
#include "base/common.h"

/* How a token shows that it starts a word. */
#define WORD_MARK "\xe2\x96\x81"

#define PREFIX_ASSET "source.prefix"

static inline const char *language_asset(int side)
{
    return side == SOURCE ? "source.language" : "target.language";
}

static inline void check_text(attn_status status)
{
    if (status != ATTN_OK)
        die("%s", attn_text_last_error());
}

/* Dies unless the model, which came from `path`, has tokenizers that fit it. */
attn_translator *translator_of(const attn_model *model, const char *path);

/* Appends a text's ids, with the end token. */
void tokenize(const attn_translator *translator, int side, struct text text, struct ids *ids);

attn_text_result result_of(const attn_text_results *results, int32_t item, int32_t rank);

/* With no bytes if the model has none of that name. */
static inline struct text asset_text(const attn_model *model, const char *name)
{
    struct text text = {0};
    text.bytes = attn_model_asset(model, name, &text.size);
    return text;
}

static inline struct text result_text(const attn_text_result *result)
{
    return (struct text){result->text, result->text_size};
}

/* The part of a text that a span covers. */
static inline struct text span_text(struct text text, const int32_t span[2])
{
    return (struct text){text.bytes + span[0], (size_t)(span[1] - span[0])};
}

#endif
