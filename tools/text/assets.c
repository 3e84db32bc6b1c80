#include "text/assets.h"

static const char *const tokenizer_names[SIDES] = {"source.tokenizer", "target.tokenizer"};
static const char *const vocabulary_names[SIDES] = {"source.vocabulary", "target.vocabulary"};

void assets_store(attn_model *model, int side, struct text bytes, const struct tokenizer *tokenizer)
{
    struct buffer tokens = {0};
    for (int32_t id = 0; id < tokenizer_size(tokenizer); id++) {
        buffer_append(&tokens, tokenizer_piece(tokenizer, id));
        buffer_append(&tokens, text_of("\n"));
    }
    check(attn_model_set_asset(model, tokenizer_names[side], bytes.bytes, bytes.size));
    check(attn_model_set_asset(model, vocabulary_names[side], tokens.bytes, tokens.size));
    buffer_free(&tokens);
}

struct tokenizer *assets_load(const attn_model *model, int side, const char *path)
{
    const char *name = tokenizer_names[side];
    struct text bytes = {0};
    bytes.bytes = attn_model_asset(model, name, &bytes.size);
    if (!bytes.bytes)
        die("%s has no %s, so it works on token ids only: use it from C or Python", path, name);
    struct buffer error = {0};
    struct tokenizer *tokenizer = tokenizer_load(bytes, &error);
    if (!tokenizer)
        die("%s: %s is not a SentencePiece model: %s", path, name, error.bytes);

    attn_model_options options = {.size = sizeof options};
    check(attn_model_get_options(model, &options));
    int32_t vocabulary = side == SOURCE ? options.source_vocabulary : options.target_vocabulary;
    if (tokenizer_size(tokenizer) != vocabulary)
        die("%s: %s has %d tokens, but the model has %d", path, name, tokenizer_size(tokenizer),
            vocabulary);
    return tokenizer;
}
