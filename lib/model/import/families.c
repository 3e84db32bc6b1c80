#include "model/import/families.h"

/* clang-format off */
#define SELF "block.#.layer.0."
#define CROSS "block.#.layer.1."
#define DENSE "block.#.layer.%."
static const struct naming t5_namings[] = {
    {"positions", {"block.0.layer.0.SelfAttention.relative_attention_bias"}},
    {"self_attention.positions", {SELF "SelfAttention.relative_attention_bias"}},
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
static const struct naming bart_namings[] = {
    {"positions", {"embed_positions"}},
    {"convolutions.0", {"conv1"}},
    {"convolutions.1", {"conv2"}},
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
    {"norm", {"layer_norm"}},
    {0},
};

#define OPTION(member) offsetof(attn_model_options, member)
static const struct size_key t5_sizes[] = {
    {"d_model", OPTION(embedding_dim)},
    {"d_ff", OPTION(feed_forward_dim)},
    {"num_layers", OPTION(encoder_layers)},
    {"num_heads", OPTION(heads)},
    {"relative_attention_num_buckets", OPTION(position_buckets)},
    {"relative_attention_max_distance", OPTION(position_distance)},
    {"vocab_size", OPTION(source_vocabulary)},
    {0},
};

#define BART_SIZES \
    {"d_model", OPTION(embedding_dim)}, \
    {"encoder_ffn_dim", OPTION(feed_forward_dim)}, \
    {"decoder_ffn_dim", OPTION(decoder_feed_forward_dim)}, \
    {"encoder_layers", OPTION(encoder_layers)}, \
    {"decoder_layers", OPTION(decoder_layers)}, \
    {"encoder_attention_heads", OPTION(heads)}, \
    {"decoder_attention_heads", OPTION(decoder_heads)}, \
    {"vocab_size", OPTION(source_vocabulary)}

static const struct size_key bart_sizes[] = {
    BART_SIZES, {"max_position_embeddings", OPTION(max_positions)}, {0}};

static const struct size_key whisper_sizes[] = {
    BART_SIZES, {"max_target_positions", OPTION(max_positions)}, {"num_mel_bins", OPTION(mel_bins)}, {0}};

static const struct lineage like_t5 = {LIKE_T5, "", t5_namings, t5_sizes};
static const struct lineage like_bart = {LIKE_BART, "model.", bart_namings, bart_sizes};
static const struct lineage like_whisper = {LIKE_WHISPER, "model.", bart_namings, whisper_sizes};

#define TIED (ATTN_MODEL_TIE_SOURCE | ATTN_MODEL_TIE_OUTPUT)

#define T5_DEFAULTS(more_flags) \
    .flags = TIED | ATTN_MODEL_RMS_NORM | ATTN_MODEL_NO_BIAS | (more_flags), .end_id = 1, \
    .embedding_dim = 512, .score = ATTN_SCORE_DOT, .position_buckets = 32, .position_distance = 128, \
    .norm_epsilon = 1e-6F

#define MT5_DEFAULTS \
    T5_DEFAULTS(ATTN_MODEL_GATED), .activation = ATTN_ACTIVATION_GELU_TANH, \
    .source_vocabulary = 250112, .feed_forward_dim = 1024, .encoder_layers = 8, .heads = 6

#define BART_DEFAULTS(more_flags) \
    .flags = TIED | (more_flags), .embedding_dim = 1024, .score = ATTN_SCORE_SCALED, \
    .feed_forward_dim = 4096, .decoder_feed_forward_dim = 4096, .encoder_layers = 12, \
    .decoder_layers = 12, .heads = 16, .decoder_heads = 16, .max_positions = 1024

const struct family families[] = {
    {"t5", "T5ForConditionalGeneration", "T5EncoderModel", &like_t5,
     {T5_DEFAULTS(0), .positions = ATTN_POSITIONS_RELATIVE, .activation = ATTN_ACTIVATION_RELU,
      .source_vocabulary = 32128, .feed_forward_dim = 2048, .encoder_layers = 6, .heads = 8},
     .pieces = {"spiece.model", "spiece.model"}},

    {"mt5", "MT5ForConditionalGeneration", "MT5EncoderModel", &like_t5,
     {MT5_DEFAULTS, .positions = ATTN_POSITIONS_RELATIVE},
     .never_scales_output = true, .pieces = {"spiece.model", "spiece.model"}},

    {"umt5", "UMT5ForConditionalGeneration", "UMT5EncoderModel", &like_t5,
     {MT5_DEFAULTS, .positions = ATTN_POSITIONS_RELATIVE_BY_LAYER},
     .pieces = {"spiece.model", "spiece.model"}},

    {"marian", "MarianMTModel", NULL, &like_bart,
     {BART_DEFAULTS(ATTN_MODEL_POST_NORM), .positions = ATTN_POSITIONS_SINUSOIDAL,
      .activation = ATTN_ACTIVATION_GELU, .source_vocabulary = 58101, .start_id = 58100, .end_id = 0},
     .pad_id = 58100, .forces_end = true, .may_have_two_vocabularies = true,
     .pieces = {"source.spm", "target.spm"}},

    {"bart", "BartForConditionalGeneration", NULL, &like_bart,
     {BART_DEFAULTS(ATTN_MODEL_POST_NORM | ATTN_MODEL_EMBEDDING_NORM), .positions = ATTN_POSITIONS_LEARNED,
      .activation = ATTN_ACTIVATION_GELU, .source_vocabulary = 50265, .start_id = 2, .end_id = 2},
     .pad_id = 1, .forces_end = true, .position_offset = 2},

    {"mbart", "MBartForConditionalGeneration", NULL, &like_bart,
     {BART_DEFAULTS(ATTN_MODEL_EMBEDDING_NORM), .positions = ATTN_POSITIONS_LEARNED,
      .activation = ATTN_ACTIVATION_GELU, .source_vocabulary = 50265, .start_id = 0, .end_id = 2},
     .pad_id = 1, .forces_end = true, .position_offset = 2,
     .pieces = {"sentencepiece.bpe.model", "sentencepiece.bpe.model"}},

    {"m2m_100", "M2M100ForConditionalGeneration", NULL, &like_bart,
     {BART_DEFAULTS(ATTN_MODEL_SCALE_EMBEDDING | ATTN_MODEL_NO_OUTPUT_BIAS),
      .positions = ATTN_POSITIONS_FAIRSEQ, .activation = ATTN_ACTIVATION_RELU,
      .source_vocabulary = 128112, .start_id = 2, .end_id = 2},
     .pad_id = 1, .pieces = {"sentencepiece.bpe.model", "sentencepiece.bpe.model"}},

    {"pegasus", "PegasusForConditionalGeneration", NULL, &like_bart,
     {BART_DEFAULTS(0), .positions = ATTN_POSITIONS_SINUSOIDAL,
      .activation = ATTN_ACTIVATION_GELU, .source_vocabulary = 50265, .start_id = 0, .end_id = 1},
     .forces_end = true, .pieces = {"spiece.model", "spiece.model"}},

    {"whisper", NULL, NULL, &like_whisper,
     {.flags = ATTN_MODEL_TIE_OUTPUT | ATTN_MODEL_NO_OUTPUT_BIAS, .positions = ATTN_POSITIONS_LEARNED,
      .activation = ATTN_ACTIVATION_GELU, .score = ATTN_SCORE_SCALED, .embedding_dim = 384,
      .feed_forward_dim = 1536, .decoder_feed_forward_dim = 1536, .encoder_layers = 4,
      .decoder_layers = 4, .heads = 6, .decoder_heads = 6, .max_positions = 448, .mel_bins = 80,
      .source_vocabulary = 51865, .start_id = 50257, .end_id = 50256},
     .pad_id = 50256},

    {0},
};

const char *const pieces_assets[2] = {"source.tokenizer", "target.tokenizer"};

const char *const own_assets[] = {"source.prefix", "source.language", "target.language", "text.rules", "training.recipe", NULL};

const char *const tokenizer_files[] = {
    "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json",
    "vocab.json", "target_vocab.json", "merges.txt", "vocab.txt", NULL};

/* An activation is exported under its first name. */
static const struct activation {
    const char *name;
    enum attn_activation kind;
} activations[] = {
    {"relu", ATTN_ACTIVATION_RELU},           {"tanh", ATTN_ACTIVATION_TANH},
    {"gelu", ATTN_ACTIVATION_GELU},           {"gelu_python", ATTN_ACTIVATION_GELU},
    {"gelu_new", ATTN_ACTIVATION_GELU_TANH},  {"gelu_fast", ATTN_ACTIVATION_GELU_TANH},
    {"gelu_pytorch_tanh", ATTN_ACTIVATION_GELU_TANH},
    {"silu", ATTN_ACTIVATION_SILU},           {"swish", ATTN_ACTIVATION_SILU},
    {0},
};
/* clang-format on */

const struct family *family_named(const char *name, size_t length)
{
    for (const struct family *family = families; family->name; family++) {
        if (strlen(family->name) == length && memcmp(family->name, name, length) == 0)
            return family;
    }
    return NULL;
}

const char *activation_name(int32_t activation)
{
    const struct activation *known = activations;
    while (known->name && (int32_t)known->kind != activation)
        known++;
    return known->name;
}

int32_t activation_named(const char *name)
{
    const struct activation *known = activations;
    while (known->name && strcmp(known->name, name) != 0)
        known++;
    return (int32_t)known->kind;
}
