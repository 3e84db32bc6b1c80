#include "support/trials/model.h"

attn_model_options plain_model_options(int32_t width, int32_t vocabulary)
{
    DEFAULTS(model, options);
    options.source_vocabulary = options.target_vocabulary = vocabulary;
    options.embedding_dim = options.encoder_dim = options.readout_dim = width;
    return options;
}

static void draw_attention(attn_model_options *options)
{
    options->score = draw_integer(ATTN_SCORE_SCALED, ATTN_SCORE_NONE);
    if (options->score == ATTN_SCORE_NONE) {
        options->fixed_context = draw_integer(ATTN_FIXED_BOTH, ATTN_FIXED_NONE);
        return;
    }
    options->wiring = draw_integer(ATTN_WIRING_BAHDANAU, ATTN_WIRING_CONDITIONAL);
    options->mode = draw_one_in(4) ? ATTN_MODE_HARD : ATTN_MODE_SOFT;
    options->heads = options->score == ATTN_SCORE_LOCATION ? 1 : DRAW_FROM(1, 1, 2, 3);
    bool is_additive =
        options->score == ATTN_SCORE_ADDITIVE || options->score == ATTN_SCORE_LOCATION;
    if (options->heads > 1 || (is_additive && draw_one_in(2)))
        options->attention_dim = options->heads * draw_integer(1, 9);
    if (options->score >= ATTN_SCORE_ADDITIVE && options->first_state != ATTN_FIRST_LAST &&
        draw_one_in(2))
        options->decoder_dim = options->encoder_dim + draw_integer(1, 5);
}

attn_model_options draw_model_options(enum scale scale)
{
    DEFAULTS(model, options);
    options.flags = (uint32_t)draw_integer(0, 7);
    options.flags &= (uint32_t)draw_integer(0, 7);
    options.target_vocabulary = scale == LARGE ? draw_integer(250, 1100) : draw_integer(4, 40);
    options.source_vocabulary =
        options.flags & ATTN_MODEL_TIE_SOURCE ? options.target_vocabulary : draw_integer(4, 40);
    options.start_id = draw_integer(0, 2);
    options.embedding_dim = draw_width(SMALL);
    options.encoder_dim = scale == LARGE ? draw_integer(33, 50) : draw_integer(1, 9);
    options.encoder_layers = scale == LARGE ? 1 : DRAW_FROM(1, 1, 2);
    options.decoder_layers = scale == LARGE ? 1 : DRAW_FROM(1, 1, 2);
    options.cell = draw_integer(ATTN_CELL_RNN, ATTN_CELL_LSTM);
    options.readout_dim = options.flags & ATTN_MODEL_TIE_OUTPUT ? options.embedding_dim
                          : scale == SMALL && draw_one_in(4)    ? 0
                                                                : draw_width(SMALL);
    options.readout_activation = draw_integer(ATTN_ACTIVATION_NONE, ATTN_ACTIVATION_MAXOUT);
    options.first_state = draw_integer(ATTN_FIRST_BRIDGE, ATTN_FIRST_MEAN);
    draw_attention(&options);
    describe_case("model of flags %u, cell %d, wiring %d, score %d, mode %d, %d heads, layers %d "
                  "and %d, first state %d, fixed context %d, encoder %d, readout %d",
                  options.flags, options.cell, options.wiring, options.score, options.mode,
                  options.heads, options.encoder_layers, options.decoder_layers,
                  options.first_state, options.fixed_context, options.encoder_dim,
                  options.readout_dim);
    return options;
}

attn_model_options draw_transformer_options(enum scale scale)
{
    DEFAULTS(model, o);
    o.architecture = ATTN_ARCHITECTURE_TRANSFORMER;
    o.flags = (uint32_t)draw_integer(0, ATTN_MODEL_NO_OUTPUT_BIAS - 1) * 2;
    o.target_vocabulary = scale == LARGE ? draw_integer(250, 600) : draw_integer(4, 40);
    o.source_vocabulary =
        o.flags & ATTN_MODEL_TIE_SOURCE ? o.target_vocabulary : draw_integer(4, 40);
    o.embedding_dim = scale == LARGE ? draw_integer(33, 40) : draw_integer(4, 18);
    o.heads = draw_integer(1, 3);
    o.decoder_heads = DRAW_FROM(0, 1);
    o.attention_dim = o.heads * (scale == LARGE ? draw_integer(9, 35) : draw_integer(1, 9));
    o.encoder_layers = scale == LARGE ? 1 : draw_integer(1, 2);
    o.decoder_layers = scale == LARGE ? 1 : draw_integer(1, 3);
    o.feed_forward_dim = draw_width(SMALL);
    o.decoder_feed_forward_dim = DRAW_FROM(0, 5);
    o.activation =
        DRAW_FROM(0, ATTN_ACTIVATION_GELU, ATTN_ACTIVATION_GELU_TANH, ATTN_ACTIVATION_SILU);
    o.score = DRAW_FROM(ATTN_SCORE_SCALED, ATTN_SCORE_DOT);
    o.positions = draw_integer(ATTN_POSITIONS_SINUSOIDAL, ATTN_POSITIONS_FAIRSEQ);
    o.max_positions = o.positions == ATTN_POSITIONS_LEARNED ? 90 : 0;
    bool is_relative =
        o.positions == ATTN_POSITIONS_RELATIVE || o.positions == ATTN_POSITIONS_RELATIVE_BY_LAYER;
    o.position_buckets = is_relative ? draw_integer(4, 9) : 0;
    o.position_distance = o.position_buckets ? 11 : 0;
    o.norm_epsilon = 0.05F;
    describe_case("Transformer of flags %u, width %d, %d heads, activation %d, positions %d",
                  o.flags, o.embedding_dim, o.heads, o.activation, o.positions);
    return o;
}

attn_batch draw_batch(const attn_model_options *options, int count, int longest)
{
    attn_batch batch = {.size = sizeof batch};
    batch.source = RANDOM_INTEGERS(0, options->source_vocabulary - 1, count, longest);
    batch.source_lengths = draw_integers(count, 1, longest);
    batch.target = RANDOM_INTEGERS(0, options->target_vocabulary - 1, count, longest);
    batch.target_lengths = draw_integers(count, 1, longest);
    return batch;
}

static attn_tensor *sentence_of(const attn_tensor *tokens, const attn_tensor *lengths,
                                int64_t index)
{
    return narrow(narrow(tokens, 0, index, 1), 1, 0, (int64_t)element(lengths, index));
}

attn_batch pair_of(const attn_batch *batch, int64_t index)
{
    return (attn_batch){.size = sizeof(attn_batch),
                        .source = sentence_of(batch->source, batch->source_lengths, index),
                        .target = sentence_of(batch->target, batch->target_lengths, index)};
}

void assert_same_hypothesis(attn_hypothesis actual, attn_hypothesis expected, double tolerance)
{
    ASSERT_NEAR(actual.length, expected.length, 0);
    ASSERT_NEAR(actual.log_probability, expected.log_probability, tolerance * actual.length);
    for (int t = 0; t < actual.length; t++) {
        ASSERT_NEAR(actual.tokens[t], expected.tokens[t], 0);
        ASSERT_NEAR(actual.token_scores[t], expected.token_scores[t], tolerance);
    }
    ASSERT_THAT(!actual.weights == !expected.weights, "only one has weights");
    if (!actual.weights)
        return;
    ASSERT_NEAR(actual.source_length, expected.source_length, 0);
    for (int i = 0; i < actual.length * actual.source_length; i++)
        ASSERT_NEAR(actual.weights[i], expected.weights[i], tolerance);
}

static void copy_out(const struct model_trial *self, const attn_hypothesis *pair, int64_t item)
{
    int64_t steps = self->target->tensor->shape[1], keys = self->source->tensor->shape[1];
    for (int64_t t = 0; t < steps; t++) {
        bool is_real = t < pair->length;
        set_element(self->scores->tensor, item * steps + t, is_real ? pair->token_scores[t] : 0);
        for (int64_t j = 0; j < keys; j++)
            set_element(self->weights->tensor, (item * steps + t) * keys + j,
                        is_real && pair->weights && j < pair->source_length
                            ? pair->weights[t * pair->source_length + j]
                            : 0);
    }
}

static attn_status forward(struct trial *trial, attn_context *context)
{
    const struct model_trial *self = (struct model_trial *)trial;
    attn_hypotheses *scored = NULL;
    attn_status status = attn_model_score(context, self->model, &self->batch, &scored);
    for (int32_t item = 0; status == ATTN_OK && item < attn_hypotheses_items(scored); item++) {
        attn_hypothesis pair = {.size = sizeof pair};
        status = attn_hypotheses_get(scored, item, 0, &pair);
        copy_out(self, &pair, item);
    }
    attn_hypotheses_free(scored);
    return status;
}

static attn_status backward(struct trial *trial, attn_context *context)
{
    struct model_trial *self = (struct model_trial *)trial;
    return attn_trainer_backward(context, self->trainer, &self->batch, &self->report);
}

static void reference(struct trial *trial)
{
    const struct model_trial *self = (struct model_trial *)trial;
    int64_t steps = self->target->tensor->shape[1], keys = self->source->tensor->shape[1];
    for (int64_t item = 0; item < self->source->tensor->shape[0]; item++) {
        struct reference_pair pair = {
            .source = self->source->values + item * keys,
            .target = self->target->values + item * steps,
            .source_length = entry_or(self->source_lengths, item, keys),
            .target_length = entry_or(self->target_lengths, item, steps),
            .scores = self->scores->values + item * steps,
            .weights = self->weights->values + item * steps * keys,
            .stride = keys,
        };
        trial->loss += reference_loss(trial->scope, self->options, self->smoothing, pair);
    }
}

static void add_pairs(struct model_trial *self, enum scale scale)
{
    struct trial *trial = &self->base;
    int count = scale == LARGE ? draw_integer(10, 16) : draw_integer(1, 4);
    int keys = draw_integer(2, scale == LARGE ? 4 : 6), steps = draw_integer(2, 4);
    if (!draw_one_in(4)) {
        self->source_lengths = add_input(trial, "source_lengths", draw_integers(count, 1, keys));
        self->target_lengths = add_input(trial, "target_lengths", draw_integers(count, 1, steps));
    }
    attn_tensor *source = RANDOM_INTEGERS(0, self->options.source_vocabulary - 1, count, keys);
    attn_tensor *target = RANDOM_INTEGERS(0, self->options.target_vocabulary - 1, count, steps);
    self->source = add_input(trial, "source", spoil_padding(source, 1, self->source_lengths));
    self->target = add_input(trial, "target", spoil_padding(target, 1, self->target_lengths));
    self->scores = add_output(trial, "token_scores", ZEROS(count, steps));
    self->weights = add_output(trial, "weights", ZEROS(count, steps, keys));
    self->scores->gradient = self->weights->gradient = NULL;
    expect_hard_weights(trial, (int64_t)self->options.heads * count * steps * keys);
    self->batch = (attn_batch){.size = sizeof self->batch,
                               .source = port_tensor(self->source),
                               .source_lengths = port_tensor(self->source_lengths),
                               .target = port_tensor(self->target),
                               .target_lengths = port_tensor(self->target_lengths)};
}

static struct trial *trial_of(attn_model_options options, enum scale scale)
{
    struct model_trial *self = test_allocate(1, sizeof *self);
    self->base = (struct trial){.forward = forward, .backward = backward, .reference = reference};
    self->options = options;
    self->model = new_model(&self->options);
    ASSERT_OK(attn_model_get_options(self->model, &self->options));
    start_trial(&self->base, attn_model_parameters(self->model));

    DEFAULTS(trainer, training);
    training.label_smoothing = self->smoothing = draw_one_in(2) ? 0 : 0.125F;
    self->trainer = new_trainer(self->model, &training);
    self->base.gradients = attn_trainer_gradients(self->trainer);
    self->base.tape = NULL;
    self->report.size = sizeof self->report;
    add_pairs(self, scale);
    return &self->base;
}

struct trial *model_trial(attn_context *context, enum scale scale)
{
    (void)context;
    return trial_of(draw_model_options(scale), scale);
}

struct trial *transformer_trial(attn_context *context, enum scale scale)
{
    (void)context;
    return trial_of(draw_transformer_options(scale), scale);
}
