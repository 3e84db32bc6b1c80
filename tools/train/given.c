#include "train/given.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "train/vocabulary.h"

enum {
    LARGEST_TOKENIZER = 256 << 20
};

const struct flag given_text_flags[] = {
    STRING(struct given_text, tokenizers[SOURCE], "source-spm", "FILE",
           "a SentencePiece model for the sources, in place of learning one"),
    STRING(struct given_text, tokenizers[TARGET], "target-spm", "FILE", "one for the targets"),
    TEXT(struct given_text, source_prefix, "source-prefix",
         "put this before each source, now and whenever the model is used"),
    {0},
};

/* Appends the user's model, as it is stored. */
static void read_tokenizer(const char *path, struct buffer *model)
{
    struct buffer bytes = {0};
    file_read(path, LARGEST_TOKENIZER, &bytes);
    struct learnt_tokenizer tokenizer = {0};
    check_learning(adopt_tokenizer(bytes.bytes, bytes.size, path, &tokenizer));
    buffer_append(model, (struct text){tokenizer.bytes, tokenizer.size});
    free(tokenizer.bytes);
    buffer_free(&bytes);
}

void given_text_read(struct given_text *given)
{
    for (int side = 0; side < SIDES; side++)
        if (given->tokenizers[side])
            read_tokenizer(given->tokenizers[side], &given->models[side]);
}

void given_text_share(struct given_text *given)
{
    struct buffer *models = given->models;
    for (int side = 0; side < SIDES; side++)
        if (!models[side].size && models[SIDES - 1 - side].size)
            buffer_append(&models[side], buffer_text(&models[SIDES - 1 - side]));
    if (!text_equals(buffer_text(&models[SOURCE]), buffer_text(&models[TARGET])))
        die_of_usage("a joint vocabulary has one tokenizer, but --source-spm and --target-spm "
                     "differ");
}

static bool has_asset(const attn_model *model, const char *name, struct text wanted)
{
    return text_equals(asset_text(model, name), wanted);
}

void given_text_require_same(const struct given_text *given, const attn_model *model,
                             const char *path)
{
    for (int side = 0; side < SIDES; side++)
        if (given->tokenizers[side] &&
            !has_asset(model, tokenizer_asset(side), buffer_text(&given->models[side])))
            die("%s was made with another tokenizer than %s", path, given->tokenizers[side]);
    if (given->source_prefix && !has_asset(model, PREFIX_ASSET, text_of(given->source_prefix)))
        die("%s was made with another --source-prefix", path);
}

void given_text_store(const struct given_text *given, attn_model *model)
{
    const char *prefix = given->source_prefix;
    if (prefix)
        check(attn_model_set_asset(model, PREFIX_ASSET, *prefix ? prefix : NULL, strlen(prefix)));
    store_languages(model, &given->options);
    store_rule_choices(model, &given->options);
}

void given_text_require_settings(struct given_text *given, const attn_model *model,
                                 const char *path, const struct command_line *line)
{
    const char *codes[SIDES] = {given->options.source_language, given->options.target_language};
    for (int side = 0; side < SIDES; side++)
        if (codes[side] && !has_asset(model, language_asset(side), text_of(codes[side])))
            die("%s was made with another --%s-language", path, side_name(side));

    attn_text_options choices = stored_rule_choices(model);
    const struct flag_group rules[] = {{NULL, rule_flags, &given->options}, {0}};
    recipe_require_unchanged(rules, &choices, line, path);

    struct search_settings stored;
    search_settings_init(&stored);
    stored.options.flags |= ATTN_SEARCH_SKIP_UNSUPPORTED;
    stored = search_settings_resolve(&stored, model, NULL);
    double asked = given->search.options.repetition_penalty;
    if ((float)asked == (float)stored.options.repetition_penalty) /* A model keeps a float. */
        stored.options.repetition_penalty = asked;
    const struct flag_group search[] = {
        {NULL, search_flags, &given->search}, {NULL, sampling_flags, &given->search}, {0}};
    recipe_require_unchanged(search, &stored, line, path);
}

void given_text_free(struct given_text *given)
{
    for (int side = 0; side < SIDES; side++)
        buffer_free(&given->models[side]);
}
