#include "model/import/configure.h"

#include "core/arithmetic.h"

static void set_flag(attn_model_options *o, uint32_t flag, bool is_on)
{
    o->flags = is_on ? o->flags | flag : o->flags & ~flag;
}

static void read_flag(struct settings *config, const char *key, attn_model_options *o,
                      uint32_t flag)
{
    set_flag(o, flag, flag_setting(config, key, o->flags & flag));
}

/* `name` comes from the setting `key`, and is NULL to keep the family's own. */
static void set_activation(struct settings *config, const char *key, const char *name,
                           attn_model_options *o)
{
    if (name && activation_named(name))
        o->activation = activation_named(name);
    else if (name)
        refuse_setting(config, key, "it has ReLU, GELU, SiLU and tanh");
}

/* "gated-gelu" means the tanh form. The two later keys override what this one implies. */
static void configure_t5_feed_forward(struct settings *config, attn_model_options *o)
{
    const char *kind = text_setting(config, "feed_forward_proj", NULL);
    const char *gated = kind ? after_prefix(kind, "gated-") : NULL;
    const char *implied = !gated ? kind : strcmp(gated, "gelu") == 0 ? "gelu_new" : gated;
    const char *key = setting(config, "dense_act_fn") ? "dense_act_fn" : "feed_forward_proj";
    set_activation(config, key, text_setting(config, "dense_act_fn", implied), o);
    if (kind)
        set_flag(o, ATTN_MODEL_GATED, gated);
    read_flag(config, "is_gated_act", o, ATTN_MODEL_GATED);
}

static void configure_like_t5(struct settings *config, const struct family *family,
                              attn_model_options *o)
{
    bool scales = flag_setting(config, "scale_decoder_outputs", o->flags & ATTN_MODEL_TIE_OUTPUT);
    set_flag(o, ATTN_MODEL_SCALE_OUTPUT, scales && !family->never_scales_output);
    o->start_id = id_setting(config, "pad_token_id", family->pad_id);
    o->decoder_layers = size_setting(config, "num_decoder_layers", o->encoder_layers);
    o->attention_dim =
        (int32_t)lesser((int64_t)o->heads * size_setting(config, "d_kv", 64), INT32_MAX);
    o->norm_epsilon = real_setting(config, "layer_norm_epsilon", o->norm_epsilon);
    configure_t5_feed_forward(config, o);
}

/* Early configurations spell out what their family has since come to mean. */
static void check_early_keys(struct settings *config, const attn_model_options *o)
{
    static const char advice[] = "this family is built the other way";
    refuse_if_set(config, (const char *const[]){"normalize_before", "add_final_layer_norm", NULL},
                  advice);
    bool has_embedding_norm = o->flags & ATTN_MODEL_EMBEDDING_NORM;
    if (flag_setting(config, "normalize_embedding", has_embedding_norm) != has_embedding_norm)
        refuse_setting(config, "normalize_embedding", advice);
    bool is_static = o->positions == ATTN_POSITIONS_SINUSOIDAL;
    if (flag_setting(config, "static_position_embeddings", is_static) != is_static)
        refuse_setting(config, "static_position_embeddings", advice);
}

static void configure_like_bart(struct settings *config, const struct family *family,
                                attn_model_options *o)
{
    read_flag(config, "scale_embedding", o, ATTN_MODEL_SCALE_EMBEDDING);
    set_activation(config, "activation_function", text_setting(config, "activation_function", NULL),
                   o);
    if (family->may_have_two_vocabularies)
        read_flag(config, "share_encoder_decoder_embeddings", o, ATTN_MODEL_TIE_SOURCE);
    if (!(o->flags & ATTN_MODEL_TIE_SOURCE))
        o->target_vocabulary = size_setting(config, "decoder_vocab_size", o->source_vocabulary);
    if (o->flags & ATTN_MODEL_POST_NORM) /* The later families never read those keys. */
        check_early_keys(config, o);
}

static void require_size(struct settings *config, const char *key, int32_t size)
{
    char advice[64];
    (void)snprintf(advice, sizeof advice, "Whisper's is %d", size);
    if (size_setting(config, key, size) != size)
        refuse_setting(config, key, advice);
}

/* Transformers never scales its embeddings, whatever `scale_embedding` says. */
static void configure_like_whisper(struct settings *config, attn_model_options *o)
{
    set_activation(config, "activation_function", text_setting(config, "activation_function", NULL),
                   o);
    require_size(config, "max_source_positions", 1500);
}

void check_preprocessor(struct settings *config, const attn_model_options *options)
{
    require_size(config, "sampling_rate", 16000);
    require_size(config, "n_fft", 400);
    require_size(config, "hop_length", 160);
    require_size(config, "chunk_length", 30);
    require_size(config, "feature_size", options->mel_bins);
}

static void refuse_family(struct settings *config)
{
    char advice[256] = "choose a model of type";
    for (const struct family *family = families; family->name; family++) {
        size_t used = strlen(advice);
        const char *joint = family == families ? "" : family[1].name ? "," : " or";
        (void)snprintf(advice + used, sizeof advice - used, "%s %s", joint, family->name);
    }
    if (!setting(config, "model_type"))
        config->status =
            FAIL(ATTN_BAD_FILE, "it names no 'model_type', so Transformers did not write it");
    refuse_setting(config, "model_type", advice);
}

const struct family *configure_family(struct settings *config, attn_model_options *options,
                                      struct token_rules *rules)
{
    const char *type = text_setting(config, "model_type", "");
    const struct family *family = family_named(type, strlen(type));
    if (!family) {
        refuse_family(config);
        return NULL;
    }
    refuse_if_set(config,
                  (const char *const[]){"quantization_config", "pruned_heads", "auto_map",
                                        "is_decoder", NULL},
                  "use the plain encoder-decoder that this one was made from");
    *options = family->defaults;
    options->size = sizeof *options;
    options->architecture = ATTN_ARCHITECTURE_TRANSFORMER;
    for (const struct size_key *key = family->lineage->sizes; key->name; key++) {
        int32_t *size = (int32_t *)((char *)options + key->offset);
        *size = size_setting(config, key->name, *size);
    }
    options->target_vocabulary = options->source_vocabulary;
    read_flag(config, "tie_word_embeddings", options, ATTN_MODEL_TIE_OUTPUT);
    if (family->lineage->kind == LIKE_T5)
        configure_like_t5(config, family, options);
    else if (family->lineage->kind == LIKE_BART)
        configure_like_bart(config, family, options);
    else
        configure_like_whisper(config, options);
    if (family->encoder && is_listed(setting(config, "architectures"), family->encoder)) {
        options->decoder_layers = 0;
        options->flags &= ~ATTN_MODEL_SCALE_OUTPUT;
    } else if (!flag_setting(config, "is_encoder_decoder", true))
        refuse_setting(config, "is_encoder_decoder", "choose a model with both");
    options->start_id = id_setting(config, "decoder_start_token_id", options->start_id);
    options->end_id = id_setting(config, "eos_token_id", options->end_id);
    *rules = (struct token_rules){.last = {family->forces_end, {options->end_id}}};
    return config->status == ATTN_OK ? family : NULL;
}
