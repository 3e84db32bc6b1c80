#include "model/import/families.h"

#include "core/arithmetic.h"

static int32_t activation_named(struct settings *config, const char *key, const char *name)
{
    static const struct {
        const char *name;
        enum attn_activation activation;
    } known[] = {
        {"relu", ATTN_ACTIVATION_RELU},           {"gelu", ATTN_ACTIVATION_GELU},
        {"gelu_python", ATTN_ACTIVATION_GELU},    {"gelu_new", ATTN_ACTIVATION_GELU_TANH},
        {"gelu_fast", ATTN_ACTIVATION_GELU_TANH}, {"gelu_pytorch_tanh", ATTN_ACTIVATION_GELU_TANH},
        {"silu", ATTN_ACTIVATION_SILU},           {"swish", ATTN_ACTIVATION_SILU},
        {"tanh", ATTN_ACTIVATION_TANH},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (strcmp(name, known[i].name) == 0)
            return known[i].activation;
    }
    refuse_setting(config, key, "it has ReLU, GELU, SiLU and tanh");
    return ATTN_ACTIVATION_RELU;
}

static uint32_t flag_if(bool condition, uint32_t flag)
{
    return condition ? flag : 0;
}

/* "gated-gelu" means the tanh form. The two later keys override what this one implies. */
static void configure_t5_feed_forward(struct settings *config, attn_model_options *o)
{
    const char *kind = text_setting(config, "feed_forward_proj", "relu");
    const char *gated = after_prefix(kind, "gated-");
    const char *implied = !gated ? kind : strcmp(gated, "gelu") == 0 ? "gelu_new" : gated;
    const char *key = setting(config, "dense_act_fn") ? "dense_act_fn" : "feed_forward_proj";
    o->activation = activation_named(config, key, text_setting(config, "dense_act_fn", implied));
    o->flags |= flag_if(flag_setting(config, "is_gated_act", gated), ATTN_MODEL_GATED);
    o->feed_forward_dim = size_setting(config, "d_ff", 2048);
}

static void configure_t5(struct settings *config, attn_model_options *o, struct token_rules *rules)
{
    (void)rules;
    bool is_tied = flag_setting(config, "tie_word_embeddings", true);
    o->flags =
        ATTN_MODEL_RMS_NORM | ATTN_MODEL_NO_BIAS | ATTN_MODEL_TIE_SOURCE |
        flag_if(is_tied, ATTN_MODEL_TIE_OUTPUT) |
        flag_if(flag_setting(config, "scale_decoder_outputs", is_tied), ATTN_MODEL_SCALE_OUTPUT);
    o->source_vocabulary = o->target_vocabulary = size_setting(config, "vocab_size", 32128);
    o->start_id = id_setting(config, "pad_token_id", 0);
    o->end_id = 1;
    o->embedding_dim = size_setting(config, "d_model", 512);
    o->encoder_layers = size_setting(config, "num_layers", 6);
    o->decoder_layers = size_setting(config, "num_decoder_layers", o->encoder_layers);
    o->heads = size_setting(config, "num_heads", 8);
    o->attention_dim =
        (int32_t)lesser((int64_t)o->heads * size_setting(config, "d_kv", 64), INT32_MAX);
    o->score = ATTN_SCORE_DOT;
    o->positions = ATTN_POSITIONS_RELATIVE;
    o->position_buckets = size_setting(config, "relative_attention_num_buckets", 32);
    o->position_distance = size_setting(config, "relative_attention_max_distance", 128);
    o->norm_epsilon = real_setting(config, "layer_norm_epsilon", 1e-6F);
    configure_t5_feed_forward(config, o);
}

/* What Marian and BART have in common. */
static void configure_post_norm(struct settings *config, attn_model_options *o,
                                struct token_rules *rules)
{
    o->flags |= ATTN_MODEL_POST_NORM |
                flag_if(flag_setting(config, "tie_word_embeddings", true), ATTN_MODEL_TIE_OUTPUT) |
                flag_if(flag_setting(config, "scale_embedding", false), ATTN_MODEL_SCALE_EMBEDDING);
    o->embedding_dim = size_setting(config, "d_model", 1024);
    o->encoder_layers = size_setting(config, "encoder_layers", 12);
    o->decoder_layers = size_setting(config, "decoder_layers", 12);
    o->heads = size_setting(config, "encoder_attention_heads", 16);
    o->decoder_heads = size_setting(config, "decoder_attention_heads", 16);
    o->feed_forward_dim = size_setting(config, "encoder_ffn_dim", 4096);
    o->decoder_feed_forward_dim = size_setting(config, "decoder_ffn_dim", 4096);
    o->activation = activation_named(config, "activation_function",
                                     text_setting(config, "activation_function", "gelu"));
    o->score = ATTN_SCORE_SCALED;
    o->max_positions = size_setting(config, "max_position_embeddings", 1024);
    rules->last = (struct id_list){1, {o->end_id}};
    refuse_if_set(config, (const char *const[]){"normalize_before", "add_final_layer_norm", NULL},
                  "its norms would be elsewhere than in this family");
    bool has_embedding_norm = o->flags & ATTN_MODEL_EMBEDDING_NORM;
    if (flag_setting(config, "normalize_embedding", has_embedding_norm) != has_embedding_norm)
        refuse_setting(config, "normalize_embedding",
                       "its norms would be elsewhere than in this family");
    bool is_static = o->positions == ATTN_POSITIONS_SINUSOIDAL;
    if (flag_setting(config, "static_position_embeddings", is_static) != is_static)
        refuse_setting(config, "static_position_embeddings", "this family has the other kind");
}

static void configure_marian(struct settings *config, attn_model_options *o,
                             struct token_rules *rules)
{
    bool shares = flag_setting(config, "share_encoder_decoder_embeddings", true);
    o->flags = flag_if(shares, ATTN_MODEL_TIE_SOURCE);
    o->source_vocabulary = size_setting(config, "vocab_size", 58101);
    o->target_vocabulary = shares
                               ? o->source_vocabulary
                               : size_setting(config, "decoder_vocab_size", o->source_vocabulary);
    o->start_id = 58100;
    o->end_id = 0;
    o->positions = ATTN_POSITIONS_SINUSOIDAL;
    configure_post_norm(config, o, rules);
}

static void configure_bart(struct settings *config, attn_model_options *o,
                           struct token_rules *rules)
{
    o->flags = ATTN_MODEL_TIE_SOURCE | ATTN_MODEL_EMBEDDING_NORM;
    o->source_vocabulary = o->target_vocabulary = size_setting(config, "vocab_size", 50265);
    o->start_id = o->end_id = 2;
    o->positions = ATTN_POSITIONS_LEARNED;
    configure_post_norm(config, o, rules);
}

/* clang-format off */
#define SELF "block.#.layer.0."
#define CROSS "block.#.layer.1."
#define DENSE "block.#.layer.%."
static const struct naming t5_namings[] = {
    {"positions", {"block.0.layer.0.SelfAttention.relative_attention_bias"}},
    {"self_attention.norm", {SELF "layer_norm"}},
    {"self_attention.input", {SELF "SelfAttention.q", SELF "SelfAttention.k", SELF "SelfAttention.v"}},
    {"self_attention.output", {SELF "SelfAttention.o"}},
    {"cross_attention.norm", {CROSS "layer_norm"}},
    {"cross_attention.input", {CROSS "EncDecAttention.q"}},
    {"cross_attention.source", {CROSS "EncDecAttention.k", CROSS "EncDecAttention.v"}},
    {"cross_attention.output", {CROSS "EncDecAttention.o"}},
    {"feed_forward.norm", {DENSE "layer_norm"}},
    {"feed_forward.input", {DENSE "DenseReluDense.wi"}},
    {"gated feed_forward.input", {DENSE "DenseReluDense.wi_0", DENSE "DenseReluDense.wi_1"}},
    {"feed_forward.output", {DENSE "DenseReluDense.wo"}},
    {"norm", {"final_layer_norm"}},
    {0},
};

#define LAYER "layers.#."
static const struct naming post_norm_namings[] = {
    {"positions", {"embed_positions"}},
    {"embedding_norm", {"layernorm_embedding"}},
    {"self_attention.norm", {LAYER "self_attn_layer_norm"}},
    {"self_attention.input", {LAYER "self_attn.q_proj", LAYER "self_attn.k_proj", LAYER "self_attn.v_proj"}},
    {"self_attention.output", {LAYER "self_attn.out_proj"}},
    {"cross_attention.norm", {LAYER "encoder_attn_layer_norm"}},
    {"cross_attention.input", {LAYER "encoder_attn.q_proj"}},
    {"cross_attention.source", {LAYER "encoder_attn.k_proj", LAYER "encoder_attn.v_proj"}},
    {"cross_attention.output", {LAYER "encoder_attn.out_proj"}},
    {"feed_forward.norm", {LAYER "final_layer_norm"}},
    {"feed_forward.input", {LAYER "fc1"}},
    {"feed_forward.output", {LAYER "fc2"}},
    {0},
};

static const struct carried_file t5_files[] = {
    {"spiece.model", "source.tokenizer", NULL},
    {"spiece.model", "target.tokenizer", NULL},
    {"tokenizer.json", "pretrained.tokenizer.json", "spiece.model"},
    {"tokenizer_config.json", "pretrained.tokenizer_config.json", NULL},
    {0},
};

static const struct carried_file marian_files[] = {
    {"source.spm", "source.tokenizer", NULL},
    {"target.spm", "target.tokenizer", NULL},
    {"vocab.json", "pretrained.vocab.json", NULL},
    {"target_vocab.json", "pretrained.target_vocab.json", NULL},
    {"tokenizer_config.json", "pretrained.tokenizer_config.json", NULL},
    {0},
};

static const struct carried_file no_files[] = {{0}};

static const struct family families[] = {
    {"t5", configure_t5, t5_namings, t5_files, 0},
    {"marian", configure_marian, post_norm_namings, marian_files, 0},
    {"bart", configure_bart, post_norm_namings, no_files, 2},
};
/* clang-format on */

const struct family *configure_family(struct settings *config, attn_model_options *options,
                                      struct token_rules *rules)
{
    const char *type = text_setting(config, "model_type", "");
    const struct family *family = NULL;
    for (size_t i = 0; i < sizeof families / sizeof *families; i++)
        family = strcmp(type, families[i].name) == 0 ? &families[i] : family;
    if (!family) {
        if (!type[0])
            config->status =
                FAIL(ATTN_BAD_FILE, "it names no 'model_type', so Transformers did not write it");
        refuse_setting(config, "model_type", "choose a model of type t5, marian or bart");
        return NULL;
    }
    refuse_if_set(config,
                  (const char *const[]){"quantization_config", "pruned_heads", "auto_map",
                                        "is_decoder", NULL},
                  "use the plain encoder-decoder that this one was made from");
    if (!flag_setting(config, "is_encoder_decoder", true))
        refuse_setting(config, "is_encoder_decoder", "choose a model with both");
    options->architecture = ATTN_ARCHITECTURE_TRANSFORMER;
    family->configure(config, options, rules);
    options->start_id = id_setting(config, "decoder_start_token_id", options->start_id);
    options->end_id = id_setting(config, "eos_token_id", options->end_id);
    return config->status == ATTN_OK ? family : NULL;
}
