/* A model's options and layers. */
#include "model/model.h"

#include "core/options.h"
#include "layers/decoder/decoder.h"
#include "layers/embedding.h"
#include "layers/encoder.h"

static const attn_model_options defaults = {
    .size = sizeof defaults,
    .start_id = 2,
    .end_id = 3,
    .embedding_dim = 256,
    .encoder_dim = 256,
    .encoder_layers = 1,
    .decoder_layers = 1,
    .cell = ATTN_CELL_GRU,
    .score = ATTN_SCORE_ADDITIVE,
    .heads = 1,
    .readout_dim = 256,
    .readout_activation = ATTN_ACTIVATION_MAXOUT,
};

attn_status attn_model_options_init(attn_model_options *options, size_t size)
{
    return OPTIONS_WRITE(options, size, &defaults);
}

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
    REQUIRE_RANGE(o, source_vocabulary, 1, MAX_WIDTH);
    REQUIRE_RANGE(o, target_vocabulary, 1, MAX_WIDTH);
    REQUIRE_RANGE(o, start_id, 0, o->target_vocabulary - 1);
    REQUIRE_RANGE(o, end_id, 0, o->target_vocabulary - 1);
    REQUIRE_RANGE(o, embedding_dim, 1, MAX_WIDTH);
    REQUIRE_RANGE(o, encoder_dim, 1, MAX_WIDTH / 2);
    REQUIRE_RANGE(o, decoder_dim, 0, MAX_WIDTH);
    REQUIRE_RANGE(o, attention_dim, 0, MAX_WIDTH);
    REQUIRE_RANGE(o, encoder_layers, 1, MAX_LAYERS);
    REQUIRE_RANGE(o, decoder_layers, 1, MAX_LAYERS);
    REQUIRE_RANGE(o, score, ATTN_SCORE_SCALED, ATTN_SCORE_NONE);
    REQUIRE_RANGE(o, mode, ATTN_MODE_SOFT, ATTN_MODE_SAMPLE);
    REQUIRE_RANGE(o, heads, 1, MAX_WIDTH);
    REQUIRE_RANGE(o, first_state, ATTN_FIRST_BRIDGE, ATTN_FIRST_MEAN);
    REQUIRE_RANGE(o, fixed_context, ATTN_FIXED_BOTH, ATTN_FIXED_NONE);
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
    REQUIRE(!(o->flags & ATTN_MODEL_TIE_SOURCE) || o->source_vocabulary == o->target_vocabulary,
            "source_vocabulary: %d, but a shared embedding needs the target's %d",
            o->source_vocabulary, o->target_vocabulary);
    return ATTN_OK;
}

static attn_status describe_attention(const attn_model_options *o, attn_attention **attention)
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
    return attention_describe(&options, attention);
}

static attn_status describe_layers(attn_model *self)
{
    const attn_model_options *o = &self->options;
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
    TRY(encoder_describe(&encoder, &self->encoder));
    if (o->score != ATTN_SCORE_NONE)
        TRY(describe_attention(o, &attention));
    attn_status status = decoder_describe(&decoder, attention, &self->decoder);
    object_release(attention);
    return status;
}

static void add_parameters(attn_model *self)
{
    const attn_model_options *o = &self->options;
    self->source_embedding =
        o->flags & ATTN_MODEL_TIE_SOURCE
            ? self->decoder->embedding
            : parameter_add(&self->table, "source_embedding.", "weight",
                            embedding_spec(o->source_vocabulary, o->embedding_dim));
    parameters_include(&self->table, "encoder.", &self->encoder->table);
    if (o->first_state == ATTN_FIRST_BRIDGE || o->first_state == ATTN_FIRST_MEAN)
        self->bridge =
            linear_add(&self->table, "bridge.",
                       o->first_state == ATTN_FIRST_MEAN ? annotation_dim(o) : o->encoder_dim,
                       (int64_t)o->decoder_layers * o->decoder_dim, ATTN_ACTIVATION_TANH, true);
    parameters_include(&self->table, "decoder.", &self->decoder->table);
}

static void destroy(void *self)
{
    attn_model *model = self;
    parameters_destroy(&model->table);
    object_release(model->encoder);
    object_release(model->decoder);
    assets_free(model->assets);
}

attn_status model_describe(const attn_model_options *options, attn_model **model)
{
    attn_model_options resolved = *options;
    TRY(resolve(&resolved));
    attn_model *self = object_create(sizeof *self, destroy);
    if (!self)
        return OUT_OF_MEMORY("the model");
    self->options = resolved;
    self->table.owner = self;
    attn_status status = describe_layers(self);
    if (status == ATTN_OK)
        add_parameters(self);
    if (status == ATTN_OK && self->table.incomplete)
        status = OUT_OF_MEMORY("the model");
    if (status == ATTN_OK)
        *model = self;
    else
        object_release(self);
    return status;
}

attn_status attn_model_create(const attn_model_options *options, attn_model **model)
{
    REQUIRE_SET(model);
    attn_model_options known = defaults;
    attn_model *self;
    TRY(OPTIONS_READ(&known, options));
    TRY(model_describe(&known, &self));
    TRY(layer_complete(&self->table));
    *model = self;
    return ATTN_OK;
}

void attn_model_free(attn_model *model)
{
    object_release(model);
}

attn_status attn_model_get_options(const attn_model *model, attn_model_options *options)
{
    REQUIRE_SET(model);
    REQUIRE_SET(options);
    return OPTIONS_WRITE(options, options->size, &model->options);
}

attn_parameters *attn_model_parameters(attn_model *model)
{
    return model ? &model->table : NULL;
}
