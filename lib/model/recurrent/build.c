/* The recurrent model's options and layers. */
#include "core/options.h"
#include "layers/embedding.h"
#include "model/recurrent/recurrent.h"

/* In the order of the enums' values. */
static const char *const cells[] = {"rnn", "rnn_relu", "gru", "gru_reset_before", "lstm", NULL};
static const char *const wirings[] = {"bahdanau", "luong", "conditional", NULL};
static const char *const modes[] = {"soft", "hard", "sample", NULL};
static const char *const activations[] = {"none", "tanh", "relu", "maxout", NULL};
static const char *const first_states[] = {"bridge", "last", "zero", "mean", NULL};
static const char *const fixed_contexts[] = {"both", "forward", "none", NULL};

static const struct field fields[] = {
    NUMBER_FIELD(attn_model_options, encoder_dim, FIELD_INT32),
    NUMBER_FIELD(attn_model_options, decoder_dim, FIELD_INT32),
    CHOICE_FIELD(attn_model_options, cell, cells),
    CHOICE_FIELD(attn_model_options, wiring, wirings),
    CHOICE_FIELD(attn_model_options, mode, modes),
    NUMBER_FIELD(attn_model_options, readout_dim, FIELD_INT32),
    CHOICE_FIELD(attn_model_options, readout_activation, activations),
    CHOICE_FIELD(attn_model_options, first_state, first_states),
    CHOICE_FIELD(attn_model_options, fixed_context, fixed_contexts),
    FLAG_FIELD(attn_model_options, "unidirectional", ATTN_MODEL_UNIDIRECTIONAL),
    {0},
};

static int32_t annotation_dim(const attn_model_options *o)
{
    return (o->flags & ATTN_MODEL_UNIDIRECTIONAL ? 1 : 2) * o->encoder_dim;
}

static int32_t context_dim(const attn_model_options *o)
{
    if (o->score != ATTN_SCORE_NONE || o->fixed_context == ATTN_FIXED_BOTH)
        return annotation_dim(o);
    return o->fixed_context == ATTN_FIXED_FORWARD ? o->encoder_dim : 0;
}

static attn_status check_ranges(const attn_model_options *o)
{
    REQUIRE_FLAGS(o, flags,
                  ATTN_MODEL_UNIDIRECTIONAL | ATTN_MODEL_TIE_OUTPUT | ATTN_MODEL_TIE_SOURCE);
    REQUIRE_RANGE(o, encoder_dim, 1, MAX_WIDTH / 2);
    REQUIRE_RANGE(o, decoder_dim, 0, MAX_WIDTH);
    REQUIRE_RANGE(o, mode, ATTN_MODE_SOFT, ATTN_MODE_SAMPLE);
    REQUIRE_RANGE(o, first_state, ATTN_FIRST_BRIDGE, ATTN_FIRST_MEAN);
    REQUIRE_RANGE(o, fixed_context, ATTN_FIXED_BOTH, ATTN_FIXED_NONE);
    REQUIRE(!o->feed_forward_dim && !o->activation && !o->decoder_heads &&
                !o->decoder_feed_forward_dim && !o->positions && !o->max_positions &&
                !o->position_buckets && !o->position_distance && o->norm_epsilon == 0 &&
                !o->mel_bins,
            "architecture: recurrent, but one of a Transformer's options is set");
    return ATTN_OK;
}

static attn_status resolve(attn_model_options *o)
{
    TRY(check_ranges(o));
    bool dots = o->heads == 1 && (o->score == ATTN_SCORE_DOT || o->score == ATTN_SCORE_SCALED);
    bool joined = dots || o->first_state == ATTN_FIRST_LAST;
    if (!o->decoder_dim)
        o->decoder_dim = joined ? annotation_dim(o) : o->encoder_dim;
    if (!o->attention_dim)
        o->attention_dim = o->decoder_dim;
    REQUIRE(!joined || o->decoder_dim == annotation_dim(o),
            "decoder_dim: %d, but %s needs the annotations' width, %d", o->decoder_dim,
            dots ? "a dot score" : "starting from the encoder's last state", annotation_dim(o));
    REQUIRE(o->heads > 1 || o->attention_dim == o->decoder_dim ||
                !(dots || o->score == ATTN_SCORE_GENERAL),
            "attention_dim: %d, but this score works in the decoder's width, %d", o->attention_dim,
            o->decoder_dim);
    REQUIRE(o->score != ATTN_SCORE_NONE || (o->mode == ATTN_MODE_SOFT && o->heads == 1),
            "mode and heads: the model has no attention");
    return ATTN_OK;
}

static attn_status build_attention(const attn_model_options *o, attn_attention **attention)
{
    attn_attention_options options;
    TRY(attn_attention_options_init(&options, sizeof options));
    options.score = o->score;
    options.mode = o->mode;
    options.heads = o->heads;
    options.query_dim = o->decoder_dim;
    options.hidden_dim = o->attention_dim;
    options.key_dim = options.value_dim = options.output_dim = annotation_dim(o);
    if (o->heads > 1)
        options.projections =
            ATTN_PROJECT_QUERY | ATTN_PROJECT_KEY | ATTN_PROJECT_VALUE | ATTN_PROJECT_OUTPUT;
    /* Inside a tanh a bias counts; on the keys of a dot product it would cancel in the softmax. */
    if (o->score == ATTN_SCORE_ADDITIVE || o->score == ATTN_SCORE_LOCATION)
        options.biases = ATTN_PROJECT_KEY;
    return attention_build(&options, attention);
}

static attn_status build_layers(struct recurrent *self)
{
    const attn_model_options *o = &self->model.options;
    attn_encoder_options encoder = {
        .flags = o->flags & ATTN_MODEL_UNIDIRECTIONAL ? 0 : ATTN_ENCODER_BIDIRECTIONAL,
        .cell = o->cell,
        .input_dim = o->embedding_dim,
        .hidden_dim = o->encoder_dim,
        .layers = o->encoder_layers,
    };
    attn_decoder_options decoder = {
        .flags = o->flags & ATTN_MODEL_TIE_OUTPUT ? ATTN_DECODER_TIE_OUTPUT : 0,
        .wiring = o->wiring,
        .cell = o->cell,
        .layers = o->decoder_layers,
        .vocabulary = o->target_vocabulary,
        .input_dim = o->embedding_dim,
        .hidden_dim = o->decoder_dim,
        .context_dim = context_dim(o),
        .readout_dim = o->readout_dim,
        .readout_activation = o->readout_activation,
    };
    attn_attention *attention = NULL;
    TRY(encoder_build(&encoder, &self->encoder));
    if (o->score != ATTN_SCORE_NONE)
        TRY(build_attention(o, &attention));
    attn_status status = decoder_build(&decoder, attention, &self->decoder);
    object_release(attention);
    return status;
}

static void add_parameters(struct recurrent *self)
{
    const attn_model_options *o = &self->model.options;
    attn_parameters *table = &self->model.table;
    self->source_embedding =
        parameter_add_or_tie(table, "source_embedding.", "weight",
                             embedding_spec(o->source_vocabulary, o->embedding_dim),
                             o->flags & ATTN_MODEL_TIE_SOURCE ? self->decoder->embedding : NULL);
    parameters_include(table, "encoder.", &self->encoder->table);
    if (o->first_state == ATTN_FIRST_BRIDGE || o->first_state == ATTN_FIRST_MEAN)
        self->bridge =
            linear_add(table, "bridge.",
                       o->first_state == ATTN_FIRST_MEAN ? annotation_dim(o) : o->encoder_dim,
                       (int64_t)o->decoder_layers * o->decoder_dim, ATTN_ACTIVATION_TANH, 0);
    parameters_include(table, "decoder.", &self->decoder->table);
}

static attn_status build(attn_model *model)
{
    struct recurrent *self = (struct recurrent *)model;
    TRY(resolve(&model->options));
    TRY(build_layers(self));
    add_parameters(self);
    return ATTN_OK;
}

static void destroy(attn_model *model)
{
    object_release(recurrent_of(model)->encoder);
    object_release(recurrent_of(model)->decoder);
}

static const struct linear *output_of(const attn_model *model)
{
    return &recurrent_of(model)->decoder->output;
}

const struct architecture recurrent_architecture = {
    .size = sizeof(struct recurrent),
    .fields = fields,
    .build = build,
    .destroy = destroy,
    .stepper = &recurrent_stepper,
    .output = output_of,
    .encode = recurrent_encode,
    .teacher_force = recurrent_teacher_force,
    .teacher_force_backward = recurrent_teacher_force_backward,
};
