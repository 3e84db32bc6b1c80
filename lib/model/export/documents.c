#include "model/export/documents.h"

#include <stdlib.h>

#include "io/json.h"
#include "io/numbers.h"
#include "io/python_json.h"
#include "model/import/generation.h"
#include "model/settings/settings.h"

attn_status asset_object(const attn_model *model, const char *asset, json_t **object)
{
    size_t size;
    const char *text = attn_model_asset(model, asset, &size);
    return parse_python_json(text ? text : "{}", text ? size : 2, asset, object);
}

void document_set(struct documents *self, json_t *document, const char *key, json_t *value)
{
    if (json_object_set_new(document, key, value) != 0)
        self->incomplete = true;
}

static void configure(struct documents *self, const char *key, json_t *value)
{
    document_set(self, self->config, key, value);
}

/* In T5's configuration, the one key has also meant that the output is scaled. */
bool declares_tie(const struct family *family, const attn_model_options *options)
{
    uint32_t flags = options->flags;
    if (family->lineage->kind == LIKE_T5)
        return flags & ATTN_MODEL_SCALE_OUTPUT;
    return flags & ATTN_MODEL_TIE_OUTPUT &&
           (flags & ATTN_MODEL_TIE_SOURCE || family->may_have_two_vocabularies);
}

/* With a float's own few digits, which widening it would turn into many. */
static json_t *json_float(float value)
{
    struct number_style style;
    if (plain_numbers_begin(&style) != ATTN_OK)
        return NULL;
    json_t *real = json_real(strtod(real_text(value).text, NULL));
    plain_numbers_end(&style);
    return real;
}

static void describe_like_t5(struct documents *self, const attn_model_options *o)
{
    const char *activation = activation_name(o->activation);
    bool is_gated = o->flags & ATTN_MODEL_GATED;
    bool is_gated_gelu = is_gated && o->activation == ATTN_ACTIVATION_GELU_TANH;
    struct full_name kind =
        full_name(is_gated ? "gated-" : "", is_gated_gelu ? "gelu" : activation);
    configure(self, "feed_forward_proj", json_string(kind.text));
    configure(self, "dense_act_fn", json_string(activation));
    configure(self, "is_gated_act", json_boolean(is_gated));
    configure(self, "d_kv", json_integer(o->attention_dim / o->heads));
    configure(self, "layer_norm_epsilon", json_float(o->norm_epsilon));
    configure(self, "scale_decoder_outputs", json_boolean(o->flags & ATTN_MODEL_SCALE_OUTPUT));
    if (o->decoder_layers > 0)
        configure(self, "num_decoder_layers", json_integer(o->decoder_layers));
}

static void describe_like_bart(struct documents *self, const struct family *family,
                               const attn_model_options *o)
{
    configure(self, "activation_function", json_string(activation_name(o->activation)));
    configure(self, "scale_embedding", json_boolean(o->flags & ATTN_MODEL_SCALE_EMBEDDING));
    /* Transformers no longer writes these two, but CTranslate2's converter reads them. */
    configure(self, "normalize_before", json_boolean(!(o->flags & ATTN_MODEL_POST_NORM)));
    configure(self, "normalize_embedding", json_boolean(o->flags & ATTN_MODEL_EMBEDDING_NORM));
    if (family->may_have_two_vocabularies) {
        configure(self, "decoder_vocab_size", json_integer(o->target_vocabulary));
        configure(self, "share_encoder_decoder_embeddings",
                  json_boolean(o->flags & ATTN_MODEL_TIE_SOURCE));
    }
}

static void describe_network(struct documents *self, const struct family *family,
                             const attn_model_options *o)
{
    configure(self, "model_type", json_string(family->name));
    configure(self, "architectures",
              json_pack("[s]", o->decoder_layers > 0 ? family->model : family->encoder));
    configure(self, "is_encoder_decoder", json_boolean(o->decoder_layers > 0));
    configure(self, "dtype", json_string("float32"));
    configure(self, "torch_dtype", json_string("float32"));
    configure(self, "tie_word_embeddings", json_boolean(declares_tie(family, o)));
    for (const struct size_key *key = family->lineage->sizes; key->name; key++)
        configure(self, key->name, json_integer(*(const int32_t *)((const char *)o + key->offset)));
    if (family->lineage->kind == LIKE_T5)
        describe_like_t5(self, o);
    else
        describe_like_bart(self, family, o);
}

static void force(struct documents *self, const char *key, const struct id_list *list)
{
    if (list->count > 0)
        document_set(self, self->generation, key, json_integer(list->ids[0]));
    else
        (void)json_object_del(self->generation, key);
}

/* Files from before `search.settings` hold their bans among the model's rules. */
static void suppress(struct documents *self, const struct id_list *banned)
{
    if (banned->count > 0 && !json_is_array(member_of(self->generation, "suppress_tokens")))
        document_set(self, self->generation, "suppress_tokens", json_array());
    for (int32_t i = 0; i < banned->count; i++) {
        if (json_array_append_new(member_of(self->generation, "suppress_tokens"),
                                  json_integer(banned->ids[i])) != 0)
            self->incomplete = true;
    }
}

static void describe_tokens(struct documents *self, const struct family *family,
                            const attn_model *model)
{
    const attn_model_options *o = &model->options;
    json_t *generation = self->generation;
    bool starts_with_pad = family->pad_id == family->defaults.start_id;
    if (!member_of(generation, "pad_token_id"))
        document_set(self, generation, "pad_token_id",
                     json_integer(starts_with_pad ? o->start_id : family->pad_id));
    if (!member_of(self->config, "pad_token_id"))
        configure(self, "pad_token_id", json_incref(member_of(generation, "pad_token_id")));
    if (!json_is_array(member_of(generation, "eos_token_id")))
        document_set(self, generation, "eos_token_id", json_integer(o->end_id));
    configure(self, "eos_token_id", json_integer(o->end_id));
    document_set(self, generation, "decoder_start_token_id", json_integer(o->start_id));
    configure(self, "decoder_start_token_id", json_integer(o->start_id));
    force(self, "forced_bos_token_id", &model->rules.first);
    force(self, "forced_eos_token_id", &model->rules.last);
    suppress(self, &model->rules.banned);
    /* Our searches never write Marian's pad. Transformers must be told. */
    if (starts_with_added_pad(model, generation) &&
        !json_is_array(member_of(generation, "bad_words_ids")))
        document_set(self, generation, "bad_words_ids", json_pack("[[i]]", o->start_id));
}

/* config.json gives up its settings, which may be outdated, and takes those that only it can hold.
 */
static void part_settings(struct documents *self, const attn_model *model)
{
    for (const char *const *key = generation_keys; *key; key++) {
        if (strcmp(*key, "pad_token_id") != 0 && strcmp(*key, "bos_token_id") != 0)
            (void)json_object_del(self->config, *key);
    }
    static const char tasks[] = "task_specific_params";
    (void)json_object_del(self->config, tasks);
    if (member_of(self->generation, tasks))
        configure(self, tasks, json_incref(member_of(self->generation, tasks)));
    (void)json_object_del(self->generation, tasks);
    size_t size;
    const char *prefix = attn_model_asset(model, "source.prefix", &size);
    if (size > 0)
        configure(self, "prefix", json_stringn(prefix, size));
}

attn_status documents_make(struct documents *self, const struct family *family,
                           const attn_model *model)
{
    TRY(asset_object(model, CARRIED_PREFIX "config.json", &self->config));
    TRY(asset_object(model, SETTINGS_ASSET, &self->generation));
    part_settings(self, model);
    describe_network(self, family, &model->options);
    describe_tokens(self, family, model);
    return ATTN_OK;
}

void documents_free(struct documents *self)
{
    json_decref(self->config);
    json_decref(self->generation);
    json_decref(self->tokenizer_config);
}
