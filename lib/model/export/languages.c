#include "model/export/languages.h"

#include "io/json.h"
#include "io/numbers.h"

struct language {
    char code[32]; /* Empty if none is stored. */
    int64_t id;    /* -1 until it is found. */
};

static struct language stored_language(const attn_model *model, const char *asset)
{
    struct language self = {"", -1};
    size_t size;
    const char *code = attn_model_asset(model, asset, &size);
    if (code && size < sizeof self.code)
        memcpy(self.code, code, size);
    return self;
}

/* M2M100 writes the code "fr" as the token "__fr__". */
static bool is_token_of(const struct language *self, const json_t *token)
{
    const char *content = json_string_value(member_of(token, "content"));
    struct full_name wrapped = full_name(full_name("__", self->code).text, "__");
    return content && self->code[0] &&
           (strcmp(content, self->code) == 0 || strcmp(content, wrapped.text) == 0);
}

static attn_status try_token(void *job, const char *key, json_t *token)
{
    struct language *self = job;
    uint64_t id;
    if (is_token_of(self, token) && parse_natural(key, INT32_MAX, &id))
        self->id = (int64_t)id;
    return ATTN_OK;
}

static attn_status find_token(struct language *self, const attn_model *model,
                              const json_t *tokenizer_config)
{
    json_t *listed = member_of(tokenizer_config, "added_tokens_decoder");
    if (json_is_object(listed))
        TRY(visit_members(listed, try_token, self));
    if (self->id >= 0 || !self->code[0])
        return ATTN_OK;
    json_t *tokenizer = NULL;
    attn_status status = asset_object(model, CARRIED_PREFIX "tokenizer.json", &tokenizer);
    const json_t *added = member_of(tokenizer, "added_tokens");
    for (size_t i = 0; i < json_array_size(added); i++) {
        if (is_token_of(self, json_array_get(added, i)))
            self->id = json_integer_value(member_of(json_array_get(added, i), "id"));
    }
    json_decref(tokenizer);
    return status;
}

static bool is_of_type(const struct documents *documents, const char *wanted)
{
    const char *type = json_string_value(member_of(documents->config, "model_type"));
    return type && strcmp(type, wanted) == 0;
}

/* Plain mBART starts its decoder from the language, where the others force it first. */
static const char *target_key(const struct documents *documents)
{
    const json_t *class = member_of(documents->tokenizer_config, "tokenizer_class");
    const char *name =
        json_string_value(class ? class : member_of(documents->config, "tokenizer_class"));
    bool is_plain = is_of_type(documents, "mbart") && !(name && after_prefix(name, "MBart50"));
    return is_plain ? "decoder_start_token_id" : "forced_bos_token_id";
}

attn_status describe_languages(struct documents *documents, const attn_model *model)
{
    struct language source = stored_language(model, "source.language");
    struct language target = stored_language(model, "target.language");
    if (!source.code[0] && !target.code[0])
        return ATTN_OK;
    TRY(asset_object(model, CARRIED_PREFIX "tokenizer_config.json", &documents->tokenizer_config));
    json_t *config = documents->tokenizer_config;
    TRY(find_token(&source, model, config));
    TRY(find_token(&target, model, config));
    /* These tokenizers know their languages even where no file lists the tokens. */
    bool knows_codes = is_of_type(documents, "m2m_100") || is_of_type(documents, "mbart");
    if (source.id >= 0 || (knows_codes && source.code[0]))
        document_set(documents, config, "src_lang", json_string(source.code));
    if (target.id >= 0 || (knows_codes && target.code[0]))
        document_set(documents, config, "tgt_lang", json_string(target.code));
    if (target.id >= 0)
        document_set(documents, documents->generation, target_key(documents),
                     json_integer(target.id));
    return ATTN_OK;
}
