#include "model/export/languages.h"

#include "io/json.h"
#include "io/numbers.h"

/* Empty if there is no such asset. */
static struct full_name short_asset(const attn_model *model, const char *name)
{
    struct full_name value = {""};
    size_t size;
    const char *bytes = attn_model_asset(model, name, &size);
    if (bytes && size < sizeof value.text)
        memcpy(value.text, bytes, size);
    return value;
}

static bool is_mbart(const struct family *family)
{
    return strcmp(family->name, "mbart") == 0;
}

/* Plain mBART starts its decoder from the language, where the others force it first. */
static const char *target_key(const struct documents *documents, const struct family *family)
{
    const json_t *class = member_of(documents->tokenizer_config, "tokenizer_class");
    const char *name =
        json_string_value(class ? class : member_of(documents->config, "tokenizer_class"));
    bool is_plain = is_mbart(family) && !(name && after_prefix(name, "MBart50"));
    return is_plain ? "decoder_start_token_id" : "forced_bos_token_id";
}

attn_status describe_languages(struct documents *documents, const struct family *family,
                               const attn_model *model)
{
    struct full_name source = short_asset(model, "source.language");
    struct full_name target = short_asset(model, "target.language");
    if ((!is_mbart(family) && strcmp(family->name, "m2m_100") != 0) ||
        (!source.text[0] && !target.text[0]))
        return ATTN_OK;
    TRY(asset_object(model, CARRIED_PREFIX "tokenizer_config.json", &documents->tokenizer_config));
    if (source.text[0])
        document_set(documents, documents->tokenizer_config, "src_lang", json_string(source.text));
    if (!target.text[0])
        return ATTN_OK;
    struct full_name asset = full_name("language.", target.text);
    uint64_t id;
    REQUIRE(parse_natural(short_asset(model, asset.text).text,
                          (uint64_t)model->options.target_vocabulary - 1, &id),
            "the model has a target language, but not its token's id as the asset '%s'",
            asset.text);
    document_set(documents, documents->tokenizer_config, "tgt_lang", json_string(target.text));
    document_set(documents, documents->generation, target_key(documents, family),
                 json_integer((json_int_t)id));
    return ATTN_OK;
}
