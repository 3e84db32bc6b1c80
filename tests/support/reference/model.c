#include <math.h>

#include "support/reference/reference.h"

struct encoded {
    int32_t directions, width; /* The width is that of an annotation. */
    const double *annotations;
    struct recurrent_state last; /* [layers, directions, encoder_dim] */
    const double *top;           /* The top layer's part of last.hidden. */
};

static struct encoded encode(struct scope scope, attn_model_options options,
                             struct reference_pair pair)
{
    int64_t dim = options.embedding_dim;
    const double *embedding =
        options.flags & ATTN_MODEL_TIE_SOURCE
            ? parameter(scope, "decoder.embedding.weight", options.target_vocabulary * dim)
            : parameter(scope, "source_embedding.weight", options.source_vocabulary * dim);
    double *x = new_doubles(pair.source_length * dim);
    for (int64_t t = 0; t < pair.source_length; t++)
        copy_doubles(x + t * dim, embedding + (int64_t)pair.source[t] * dim, dim);

    int32_t directions = options.flags & ATTN_MODEL_UNIDIRECTIONAL ? 1 : 2;
    int32_t width = directions * options.encoder_dim;
    attn_encoder_options encoder = {.flags = directions == 2 ? ATTN_ENCODER_BIDIRECTIONAL : 0,
                                    .cell = options.cell,
                                    .input_dim = options.embedding_dim,
                                    .hidden_dim = options.encoder_dim,
                                    .layers = options.encoder_layers};
    int64_t states = (int64_t)options.encoder_layers * width;
    struct recurrent_state state = {new_doubles(states), new_doubles(states)};
    const double *annotations =
        reference_encoder(inside(scope, "encoder."), encoder, x, pair.source_length, state);
    return (struct encoded){directions, width, annotations, state, state.hidden + states - width};
}

static void hand_over(attn_model_options options, struct encoded source,
                      struct recurrent_state first)
{
    for (int64_t layer = 0; layer < options.decoder_layers; layer++) {
        int64_t from = layer + options.encoder_layers - options.decoder_layers;
        int64_t place = layer * source.width, origin = (from > 0 ? from : 0) * source.width;
        copy_doubles(first.hidden + place, source.last.hidden + origin, source.width);
        copy_doubles(first.cell + place, source.last.cell + origin, source.width);
    }
}

static void bridge(struct scope scope, attn_model_options options, struct encoded source,
                   int64_t length, double *hidden)
{
    attn_linear_options layer = {.input_dim = options.encoder_dim,
                                 .output_dim = options.decoder_layers * options.decoder_dim,
                                 .activation = ATTN_ACTIVATION_TANH};
    const double *x = source.top + source.width - options.encoder_dim;
    if (options.first_state == ATTN_FIRST_MEAN) {
        double *mean = new_doubles(source.width);
        for (int64_t i = 0; i < length * source.width; i++)
            mean[i % source.width] += source.annotations[i] / (double)length;
        layer.input_dim = source.width;
        x = mean;
    }
    copy_doubles(hidden, reference_linear(inside(scope, "bridge."), layer, x, 1), layer.output_dim);
}

/* What the model's options leave open, the biases and the location's sizes, is read off the table.
 */
static attn_attention_options attention_of(struct scope scope, attn_model_options options,
                                           int32_t width)
{
    static const char *const biases[] = {"query.bias", "key.bias", "value.bias", "output.bias"};
    attn_attention_options attention = {
        .score = options.score,
        .mode = options.mode,
        .query_dim = options.decoder_dim,
        .key_dim = width,
        .value_dim = width,
        .hidden_dim = options.attention_dim,
        .heads = options.heads,
        .key_heads = options.heads,
        .scale = NAN,
    };
    for (int i = 0; i < COUNT_OF(biases); i++)
        attention.biases |= parameter_size(scope, biases[i]) ? 1U << i : 0;
    if (options.heads > 1) {
        attention.projections =
            ATTN_PROJECT_QUERY | ATTN_PROJECT_KEY | ATTN_PROJECT_VALUE | ATTN_PROJECT_OUTPUT;
        attention.output_dim =
            (int32_t)(parameter_size(scope, "output.weight") / options.attention_dim);
    }
    if (options.score == ATTN_SCORE_LOCATION) {
        int64_t filters = parameter_size(scope, "location.weight") / options.attention_dim;
        attention.location_filters = (int32_t)filters;
        attention.location_window =
            (int32_t)(parameter_size(scope, "location.filters") / 2 / filters);
    }
    return attention;
}

static int32_t fixed_width_of(attn_model_options options, struct encoded source)
{
    return options.fixed_context == ATTN_FIXED_BOTH      ? source.width
           : options.fixed_context == ATTN_FIXED_FORWARD ? options.encoder_dim
                                                         : 0;
}

/* Returns the smoothed loss, and writes the token's log-probability. */
static double cross_entropy(const double *logits, int64_t count, int64_t token, double smoothing,
                            double *score)
{
    double sum = 0, mean = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += exp(logits[i]);
        mean += logits[i] / (double)count;
    }
    *score = logits[token] - log(sum);
    return -(1 - smoothing) * *score - smoothing * (mean - log(sum));
}

static double transformer_loss(struct scope scope, attn_model_options options, double smoothing,
                               struct reference_pair pair)
{
    const double *logits = reference_transformer(scope, options, pair);
    double loss = 0;
    for (int64_t t = 0; t < pair.target_length; t++)
        loss += cross_entropy(logits + t * options.target_vocabulary, options.target_vocabulary,
                              (int64_t)pair.target[t], smoothing, &pair.scores[t]);
    return loss;
}

double reference_loss(struct scope scope, attn_model_options options, double smoothing,
                      struct reference_pair pair)
{
    if (options.architecture == ATTN_ARCHITECTURE_TRANSFORMER)
        return transformer_loss(scope, options, smoothing, pair);
    struct encoded source = encode(scope, options, pair);
    bool attends = options.score != ATTN_SCORE_NONE;
    attn_attention_options attention = {0};
    if (attends)
        attention = attention_of(inside(scope, "decoder.attention."), options, source.width);
    struct reference_decoder decoder = {
        .scope = inside(scope, "decoder."),
        .attention = attends ? &attention : NULL,
        .options = {.flags = options.flags & ATTN_MODEL_TIE_OUTPUT ? ATTN_DECODER_TIE_OUTPUT : 0,
                    .wiring = options.wiring,
                    .cell = options.cell,
                    .layers = options.decoder_layers,
                    .vocabulary = options.target_vocabulary,
                    .input_dim = options.embedding_dim,
                    .hidden_dim = options.decoder_dim,
                    .context_dim =
                        attends ? output_width_of(&attention) : fixed_width_of(options, source),
                    .readout_dim = options.readout_dim,
                    .readout_activation = options.readout_activation},
    };
    struct decoder_row row =
        reference_decoder_row(&decoder, (struct attention_item){.keys = source.annotations,
                                                                .values = source.annotations,
                                                                .key_count = pair.source_length,
                                                                .length = pair.source_length});
    if (options.first_state == ATTN_FIRST_LAST)
        hand_over(options, source, row.state);
    else if (options.first_state != ATTN_FIRST_ZERO)
        bridge(scope, options, source, pair.source_length, row.state.hidden);
    if (!attends)
        copy_doubles(row.context, source.top, decoder.options.context_dim);

    double loss = 0;
    for (int64_t t = 0; t < pair.target_length; t++) {
        int64_t previous = t ? (int64_t)pair.target[t - 1] : options.start_id;
        const double *logits =
            reference_decoder_step(&decoder, &row, reference_decoder_input(&decoder, previous));
        loss += cross_entropy(logits, options.target_vocabulary, (int64_t)pair.target[t], smoothing,
                              &pair.scores[t]);
        copy_doubles(pair.weights + t * pair.stride, row.history, pair.source_length);
    }
    return loss;
}
