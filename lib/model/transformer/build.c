/* The Transformer's options and layers. */
#include <float.h>
#include <math.h>

#include "core/options.h"
#include "layers/embedding.h"
#include "model/transformer/transformer.h"

/* In the order of the enums' values. */
static const char *const activations[] = {"none", "tanh",      "relu", "maxout",
                                          "gelu", "gelu_tanh", "silu", NULL};
static const char *const positions[] = {"sinusoidal",        "learned", "relative",
                                        "relative_by_layer", "fairseq", NULL};

static const struct field fields[] = {
    NUMBER_FIELD(attn_model_options, feed_forward_dim, FIELD_INT32),
    CHOICE_FIELD(attn_model_options, activation, activations),
    NUMBER_FIELD(attn_model_options, decoder_heads, FIELD_INT32),
    NUMBER_FIELD(attn_model_options, decoder_feed_forward_dim, FIELD_INT32),
    CHOICE_FIELD(attn_model_options, positions, positions),
    NUMBER_FIELD(attn_model_options, max_positions, FIELD_INT32),
    NUMBER_FIELD(attn_model_options, position_buckets, FIELD_INT32),
    NUMBER_FIELD(attn_model_options, position_distance, FIELD_INT32),
    REAL_FIELD(attn_model_options, norm_epsilon, FLT_MIN, FLT_MAX),
    OPTIONAL_FIELD(attn_model_options, "mel_bins", mel_bins, FIELD_INT32, NULL),
    FLAG_FIELD(attn_model_options, "post_norm", ATTN_MODEL_POST_NORM),
    FLAG_FIELD(attn_model_options, "rms_norm", ATTN_MODEL_RMS_NORM),
    FLAG_FIELD(attn_model_options, "embedding_norm", ATTN_MODEL_EMBEDDING_NORM),
    FLAG_FIELD(attn_model_options, "gated", ATTN_MODEL_GATED),
    FLAG_FIELD(attn_model_options, "no_bias", ATTN_MODEL_NO_BIAS),
    FLAG_FIELD(attn_model_options, "scale_embedding", ATTN_MODEL_SCALE_EMBEDDING),
    FLAG_FIELD(attn_model_options, "scale_output", ATTN_MODEL_SCALE_OUTPUT),
    FLAG_FIELD(attn_model_options, "no_output_bias", ATTN_MODEL_NO_OUTPUT_BIAS),
    {0},
};

_Static_assert(sizeof(attn_model_options) == 128, "a new option needs an optional field");

static void fill_in(int32_t *value, int32_t fallback)
{
    *value = *value ? *value : fallback;
}

static attn_status resolve_positions(attn_model_options *o)
{
    REQUIRE_RANGE(o, max_positions, o->positions == ATTN_POSITIONS_LEARNED, INT32_MAX);
    if (!is_relative(o->positions)) {
        REQUIRE(!o->position_buckets && !o->position_distance,
                "position_buckets and position_distance: the positions are not relative");
        return ATTN_OK;
    }
    fill_in(&o->position_buckets, 32);
    fill_in(&o->position_distance, 128);
    REQUIRE_RANGE(o, position_buckets, 4, MAX_WIDTH);
    REQUIRE_RANGE(o, position_distance, o->position_buckets / 2 + 1, INT32_MAX);
    return ATTN_OK;
}

static attn_status resolve(attn_model_options *o)
{
    o->encoder_dim = o->decoder_dim = o->cell = o->wiring = o->readout_dim = 0;
    o->readout_activation = o->first_state = o->fixed_context = 0;
    fill_in(&o->attention_dim, o->embedding_dim);
    fill_in(&o->feed_forward_dim, 4 * o->embedding_dim);
    fill_in(&o->activation, ATTN_ACTIVATION_RELU);
    fill_in(&o->decoder_heads, o->heads);
    fill_in(&o->decoder_feed_forward_dim, o->feed_forward_dim);
    o->norm_epsilon = o->norm_epsilon != 0 ? o->norm_epsilon : 1e-5F;
    TRY(fields_check(fields, o));
    REQUIRE_FLAGS(o, flags, (2 * ATTN_MODEL_NO_OUTPUT_BIAS - 1) & ~ATTN_MODEL_UNIDIRECTIONAL);
    REQUIRE_RANGE(o, feed_forward_dim, 1, MAX_WIDTH);
    REQUIRE_RANGE(o, decoder_feed_forward_dim, 1, MAX_WIDTH);
    REQUIRE_RANGE(o, decoder_heads, 1, MAX_WIDTH);
    REQUIRE(o->attention_dim % o->heads == 0 && o->attention_dim % o->decoder_heads == 0,
            "heads: a width of %d cannot be split into %d heads", o->attention_dim,
            o->attention_dim % o->heads ? o->heads : o->decoder_heads);
    REQUIRE(o->score == ATTN_SCORE_SCALED || o->score == ATTN_SCORE_DOT,
            "score: a Transformer's must be set to scaled or dot");
    REQUIRE(o->mode == ATTN_MODE_SOFT, "mode: a Transformer's attention is soft");
    REQUIRE(o->activation != ATTN_ACTIVATION_MAXOUT,
            "activation: a Transformer's cannot be maxout");
    REQUIRE_RANGE(o, mel_bins, 0, MAX_MEL_BINS);
    return resolve_positions(o);
}

/* "outer" + "inner" + "." */
static struct full_name within(struct full_name outer, const char *inner)
{
    return full_name(full_name(outer.text, inner).text, ".");
}

static struct norm add_norm(attn_model *model, struct full_name prefix)
{
    const attn_model_options *o = &model->options;
    attn_norm_options options = {.flags = (o->flags & ATTN_MODEL_NO_BIAS ? ATTN_NORM_NO_BIAS : 0) |
                                          (o->flags & ATTN_MODEL_RMS_NORM ? ATTN_NORM_RMS : 0),
                                 .dim = o->embedding_dim,
                                 .epsilon = o->norm_epsilon};
    return norm_add(&model->table, prefix.text, &options);
}

static struct positions add_positions_under(attn_model *model, const struct stack *stack,
                                            const char *prefix, bool has_table)
{
    const attn_model_options *o = &model->options;
    struct positions self = {o->positions, NULL, o->position_distance, !stack->is_decoder};
    struct parameter_spec spec =
        is_relative(o->positions)
            ? embedding_spec(o->position_buckets, stack->heads)
            : embedding_spec(o->mel_bins && !stack->is_decoder ? WINDOW_STATES : o->max_positions,
                             stack->width);
    spec.role = ROLE_POSITIONS;
    if (has_table)
        self.table = parameter_add(&model->table, prefix, "positions.weight", spec);
    return self;
}

static struct sublayer add_sublayer(attn_model *model, const struct stack *stack,
                                    const char *stack_name, int layer, enum sublayer_kind kind)
{
    static const char *const names[] = {"self_attention", "cross_attention", "feed_forward"};
    const attn_model_options *o = &model->options;
    attn_parameters *table = &model->table;
    struct full_name prefix;
    (void)snprintf(prefix.text, sizeof prefix.text, "%.16slayers.%d.%s.", stack_name, layer,
                   names[kind]);
    uint32_t flags = o->flags & ATTN_MODEL_NO_BIAS ? ATTN_LINEAR_NO_BIAS : 0;
    int64_t inner = kind != FEED_FORWARD ? attention_width(stack)
                    : stack->is_decoder  ? o->decoder_feed_forward_dim
                                         : o->feed_forward_dim;

    struct sublayer s = {
        .kind = kind, .layer = layer, .norm = add_norm(model, within(prefix, "norm"))};
    if (kind == FEED_FORWARD)
        s.input =
            linear_add(table, within(prefix, "input").text, stack->width, inner, o->activation,
                       flags | (o->flags & ATTN_MODEL_GATED ? ATTN_LINEAR_GATED : 0));
    else
        s.input = linear_add(table, within(prefix, "input").text, stack->width,
                             (kind == SELF_ATTENTION ? 3 : 1) * inner, ATTN_ACTIVATION_NONE, flags);
    if (kind == SELF_ATTENTION)
        s.positions = o->positions == ATTN_POSITIONS_RELATIVE_BY_LAYER
                          ? add_positions_under(model, stack, prefix.text, true)
                          : stack->positions;
    if (kind == CROSS_ATTENTION)
        s.source = linear_add(table, within(prefix, "source").text, stack->width, 2 * inner,
                              ATTN_ACTIVATION_NONE, flags);
    if (s.input.activation == ATTN_ACTIVATION_RELU)
        flags |= LINEAR_FOLLOWS_RELU;
    s.output = linear_add(table, within(prefix, "output").text, inner, stack->width,
                          ATTN_ACTIVATION_NONE, flags);
    return s;
}

/* `tied` is another stack's embedding to share, or NULL. */
static attn_status add_stack(attn_model *model, struct stack *stack, bool is_decoder,
                             const struct parameter *tied)
{
    const attn_model_options *o = &model->options;
    struct full_name prefix = full_name(is_decoder ? "decoder" : "encoder", ".");
    int32_t heads = is_decoder ? o->decoder_heads : o->heads;
    int32_t head_width = o->attention_dim / heads;
    int layers = is_decoder ? o->decoder_layers : o->encoder_layers;
    *stack = (struct stack){
        .width = o->embedding_dim,
        .heads = heads,
        .head_width = head_width,
        .embedding_scale =
            o->flags & ATTN_MODEL_SCALE_EMBEDDING ? sqrtf((float)o->embedding_dim) : 1,
        .score_scale = o->score == ATTN_SCORE_SCALED ? 1 / sqrtf((float)head_width) : 1,
        .is_decoder = is_decoder,
        .norms_after = o->flags & ATTN_MODEL_POST_NORM,
        .layers = layers,
        .sublayers = heap_allocate(3L * layers, sizeof *stack->sublayers),
    };
    if (!stack->sublayers)
        return OUT_OF_MEMORY("the model");
    if (o->mel_bins && !is_decoder)
        ((struct transformer *)model)->audio =
            audio_front_end_add(&model->table, within(prefix, "convolutions.0").text,
                                within(prefix, "convolutions.1").text, o->mel_bins, stack->width);
    else
        stack->embedding = parameter_add_or_tie(
            &model->table, prefix.text, "embedding.weight",
            embedding_spec(is_decoder ? o->target_vocabulary : o->source_vocabulary, stack->width),
            tied);
    stack->positions = add_positions_under(model, stack, prefix.text,
                                           o->positions == ATTN_POSITIONS_LEARNED ||
                                               o->positions == ATTN_POSITIONS_RELATIVE);
    if (o->flags & ATTN_MODEL_EMBEDDING_NORM)
        stack->embedding_norm = add_norm(model, within(prefix, "embedding_norm"));
    for (int layer = 0; layer < layers; layer++) {
        for (enum sublayer_kind kind = SELF_ATTENTION; kind <= FEED_FORWARD; kind++) {
            if (is_decoder || kind != CROSS_ATTENTION)
                stack->sublayers[stack->count++] =
                    add_sublayer(model, stack, prefix.text, layer, kind);
        }
    }
    if (!stack->norms_after)
        stack->last_norm = add_norm(model, within(prefix, "norm"));
    return ATTN_OK;
}

static attn_status build(attn_model *model)
{
    struct transformer *self = (struct transformer *)model;
    const attn_model_options *o = &model->options;
    TRY(resolve(&model->options));
    if (o->decoder_layers == 0)
        return add_stack(model, &self->encoder, false, NULL);
    TRY(add_stack(model, &self->decoder, true, NULL));
    const struct parameter *target = self->decoder.embedding;
    self->output_scale =
        o->flags & ATTN_MODEL_SCALE_OUTPUT ? 1 / sqrtf((float)o->embedding_dim) : 1;
    self->output.weight = parameter_add_or_tie(&model->table, "decoder.output.", "weight",
                                               weight_spec(o->target_vocabulary, o->embedding_dim),
                                               o->flags & ATTN_MODEL_TIE_OUTPUT ? target : NULL);
    if (!(o->flags & (ATTN_MODEL_NO_BIAS | ATTN_MODEL_NO_OUTPUT_BIAS)))
        self->output.bias = parameter_add(&model->table, "decoder.output.", "bias",
                                          bias_spec(o->target_vocabulary, o->embedding_dim));
    return add_stack(model, &self->encoder, false,
                     o->flags & ATTN_MODEL_TIE_SOURCE ? target : NULL);
}

static void destroy(attn_model *model)
{
    heap_free(transformer_of(model)->encoder.sublayers);
    heap_free(transformer_of(model)->decoder.sublayers);
}

static const struct linear *output_of(const attn_model *model)
{
    return &transformer_of(model)->output;
}

const struct architecture transformer_architecture = {
    .size = sizeof(struct transformer),
    .fields = fields,
    .build = build,
    .destroy = destroy,
    .stepper = &transformer_stepper,
    .output = output_of,
    .encode = transformer_encode,
    .teacher_force = transformer_teacher_force,
    .teacher_force_backward = transformer_teacher_force_backward,
};
