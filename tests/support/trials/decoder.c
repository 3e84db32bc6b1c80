#include "support/trials/decoder.h"

static attn_status forward(struct trial *trial, attn_context *context)
{
    const struct decoder_trial *self = (struct decoder_trial *)trial;
    attn_decoder_args args = {
        .size = sizeof args,
        .state = self->state,
        .inputs = port_tensor(self->inputs),
        .lengths = port_tensor(self->lengths),
        .logits = port_tensor(self->logits),
        .weights = trial->brief ? NULL : port_tensor(self->weights),
        .tape = trial->tape,
    };
    return attn_decoder_forward(context, self->decoder, &args);
}

static attn_status backward(struct trial *trial, attn_context *context)
{
    const struct decoder_trial *self = (struct decoder_trial *)trial;
    attn_decoder_backward_args args = {
        .size = sizeof args,
        .logits_gradient = port_gradient(self->logits),
        .inputs_gradient = port_gradient(self->inputs),
        .hidden_gradient = port_gradient(self->hidden),
        .cell_gradient = port_gradient(self->cell),
        .keys_gradient = port_gradient(self->keys),
        .values_gradient = port_gradient(self->values),
        .context_gradient = port_gradient(self->context),
        .gradients = trial->gradients,
    };
    return attn_decoder_backward(context, self->decoder, trial->tape, &args);
}

static struct decoder_row first_row(const struct decoder_trial *self, int64_t row)
{
    attn_decoder_options options = self->reference.options;
    struct attention_item memory = {0};
    if (self->keys) {
        int64_t item = self->items ? (int64_t)element(self->items, row) : row;
        int64_t first = item * self->key_count;
        memory.keys = self->keys->values + first * self->attention.key_dim;
        memory.values =
            self->values ? self->values->values + first * self->attention.value_dim : memory.keys;
        memory.key_count = self->key_count;
        memory.length =
            self->key_lengths ? (int64_t)element(self->key_lengths, item) : self->key_count;
    }
    struct decoder_row first = reference_decoder_row(&self->reference, memory);
    int64_t n = options.hidden_dim;
    for (int64_t layer = 0; layer < options.layers; layer++) {
        int64_t place = (layer * self->batch + row) * n;
        if (self->hidden)
            copy_doubles(first.state.hidden + layer * n, self->hidden->values + place, n);
        if (self->cell)
            copy_doubles(first.state.cell + layer * n, self->cell->values + place, n);
    }
    if (self->context)
        copy_doubles(first.context, self->context->values + row * options.context_dim,
                     options.context_dim);
    return first;
}

struct decoder_row run_reference_row(struct decoder_trial *self, int64_t row)
{
    const struct reference_decoder *decoder = &self->reference;
    struct decoder_row state = first_row(self, row);
    int64_t logits = self->logits->tensor->shape[2], keys = self->key_count;
    const double *chosen = self->weights && self->attention.heads == 1
                               ? doubles_of(narrow(self->weights->tensor, 0, row, 1))
                               : NULL;
    for (int64_t t = 0; t < entry_or(self->lengths, row, self->steps); t++) {
        int64_t place = row * self->steps + t;
        const double *y = self->inputs->tensor->rank == 3
                              ? self->inputs->values + place * decoder->options.input_dim
                              : reference_decoder_input(decoder, entry_or(self->inputs, place, 0));
        state.memory.chosen = chosen ? chosen + t * keys : NULL;
        copy_doubles(self->logits->values + place * logits,
                     reference_decoder_step(decoder, &state, y), logits);
        if (self->weights)
            copy_doubles(self->weights->values + place * keys, state.history, keys);
    }
    return state;
}

static void reference(struct trial *trial)
{
    struct decoder_trial *self = (struct decoder_trial *)trial;
    for (int64_t row = 0; row < self->batch; row++)
        run_reference_row(self, row);
}

attn_tensor *inputs_at(const struct decoder_trial *self, int64_t step)
{
    attn_tensor *inputs = narrow(self->inputs->tensor, 1, step, 1);
    inputs->rank--;
    inputs->shape[1] = inputs->shape[2];
    inputs->strides[1] = inputs->strides[2];
    return inputs;
}

static attn_attention_options draw_attention(enum scale scale)
{
    struct attention_sizes sizes = {0};
    sizes.score = draw_integer(ATTN_SCORE_SCALED, ATTN_SCORE_LOCATION);
    sizes.heads = sizes.score == ATTN_SCORE_LOCATION ? 1 : DRAW_FROM(1, 1, 1, 2, 4);
    sizes.width = scale == LARGE ? draw_integer(70, 100) / sizes.heads : draw_integer(1, 9);
    sizes.value_width = scale == LARGE ? sizes.width + 3 : draw_integer(1, 9);
    attn_attention_options options = draw_attention_options(sizes);
    if (scale == LARGE)
        options.query_dim = options.hidden_dim;
    /* The mean of the heads' weights does not tell the reference what each one drew. */
    if (options.mode == ATTN_MODE_SAMPLE && options.heads > 1)
        options.mode = ATTN_MODE_HARD;
    return options;
}

static void draw_tokens_and_readout(attn_decoder_options *options, enum scale scale)
{
    options->input_dim = draw_width(SMALL);
    options->vocabulary = draw_one_in(4) ? 0 : draw_width(scale);
    options->output_dim = options->vocabulary && draw_one_in(2) ? 0 : draw_width(scale);
    options->readout_inputs = draw_one_in(2) ? 0 : (uint32_t)draw_integer(1, 7);
    if (options->readout_inputs == ATTN_READ_CONTEXT && !options->context_dim)
        options->readout_inputs = 0;
    options->readout_dim = draw_one_in(3) ? 0 : draw_width(SMALL);
    options->readout_activation = draw_integer(ATTN_ACTIVATION_NONE, ATTN_ACTIVATION_MAXOUT);
    if (options->vocabulary && draw_one_in(4)) {
        options->flags |= ATTN_DECODER_ONE_HOT;
        options->input_dim = options->vocabulary;
    } else if (options->vocabulary && draw_one_in(3)) {
        options->flags |= ATTN_DECODER_TIE_OUTPUT;
        options->output_dim = 0;
        options->readout_dim = options->readout_inputs == ATTN_READ_INPUT ? 0 : options->input_dim;
    }
}

static attn_decoder_options draw_options(const attn_attention_options *attention, enum scale scale)
{
    DEFAULTS(decoder, options);
    options.wiring = attention ? draw_integer(ATTN_WIRING_BAHDANAU, ATTN_WIRING_CONDITIONAL) : 0;
    options.cell = draw_integer(ATTN_CELL_RNN, ATTN_CELL_LSTM);
    options.layers = scale == LARGE ? DRAW_FROM(1, 1, 2) : DRAW_FROM(1, 1, 2, 3);
    options.hidden_dim =
        attention ? attention->query_dim : draw_integer(1, scale == LARGE ? 140 : 20);
    options.context_dim = attention ? output_width_of(attention) : DRAW_FROM(0, 3, 17);
    if (options.wiring != ATTN_WIRING_CONDITIONAL && draw_one_in(3))
        options.flags |= ATTN_DECODER_CONTEXT_FIRST;
    if (options.wiring == ATTN_WIRING_LUONG)
        options.flags |=
            (uint32_t)DRAW_FROM(0, ATTN_DECODER_NO_INPUT_FEEDING, ATTN_DECODER_COMBINE_BIAS,
                                ATTN_DECODER_NO_INPUT_FEEDING | ATTN_DECODER_COMBINE_BIAS);
    draw_tokens_and_readout(&options, scale);
    return options;
}

static struct port *add_prepared(struct decoder_trial *self, const char *name,
                                 const attn_tensor *tensor)
{
    struct port *port = add_input(&self->base, name, tensor);
    port->prepared = true;
    return port;
}

static void add_memory(struct decoder_trial *self, attn_context *context, attn_attention *attention,
                       bool shares_values)
{
    int64_t items = self->batch, keys = self->key_count;
    if (draw_one_in(3)) {
        items = draw_integer(1, (int)self->batch + 1);
        self->items = scattered_copy(draw_integers(self->batch, 0, (int)items - 1));
    }
    struct port *lengths = NULL;
    if (!draw_one_in(3))
        lengths = add_prepared(self, "key_lengths", draw_integers(items, 0, (int)keys));
    self->key_lengths = port_tensor(lengths);
    self->keys = add_prepared(
        self, "keys", spoil_padding(RANDOM(items, keys, self->attention.key_dim), 1, lengths));
    if (!shares_values)
        self->values =
            add_prepared(self, "values",
                         spoil_padding(RANDOM(items, keys, self->attention.value_dim), 1, lengths));
    self->memory = new_memory(context, attention, self->keys->tensor, port_tensor(self->values),
                              self->key_lengths);
    self->weights = add_output(&self->base, "weights", ZEROS(self->batch, self->steps, keys));
    self->weights->optional = true;
    self->weights->gradient = NULL;
    expect_hard_weights(&self->base, self->attention.heads * self->batch * self->steps * keys);
}

static void add_state(struct decoder_trial *self)
{
    attn_decoder_options options = self->reference.options;
    attn_tensor *state = options.layers == 1 && draw_one_in(2)
                             ? ZEROS(self->batch, options.hidden_dim)
                             : ZEROS(options.layers, self->batch, options.hidden_dim);
    if (!draw_one_in(5))
        self->hidden = add_prepared(self, "hidden", randomize(state, 1));
    self->state_args = (attn_state_args){.size = sizeof self->state_args,
                                         .rows = self->memory ? 0 : (int32_t)self->batch,
                                         .seed = 7,
                                         .memory = self->memory,
                                         .items = self->items,
                                         .hidden = port_tensor(self->hidden)};
    self->state = new_state(self->decoder, &self->state_args);
    if (options.cell == ATTN_CELL_LSTM && !draw_one_in(4)) {
        self->cell = add_prepared(self, "cell", randomize(state, 1));
        ASSERT_OK(attn_state_set(self->state, ATTN_STATE_CELL, self->cell->tensor));
    }
    if (!self->memory && options.context_dim) {
        self->context = add_prepared(self, "context", RANDOM(self->batch, options.context_dim));
        ASSERT_OK(attn_state_set(self->state, ATTN_STATE_CONTEXT, self->context->tensor));
    }
}

static void add_sequences(struct decoder_trial *self, bool padded)
{
    attn_decoder_options options = self->reference.options;
    if (padded)
        self->lengths =
            add_input(&self->base, "lengths", draw_integers(self->batch, 0, (int)self->steps));
    attn_tensor *inputs = options.vocabulary && !draw_one_in(4)
                              ? RANDOM_INTEGERS(0, options.vocabulary - 1, self->batch, self->steps)
                              : RANDOM(self->batch, self->steps, options.input_dim);
    self->inputs = add_input(&self->base, "inputs", spoil_padding(inputs, 1, self->lengths));
    int64_t logits = options.output_dim ? options.output_dim : options.vocabulary;
    self->logits = add_output(&self->base, "logits", ZEROS(self->batch, self->steps, logits));
}

static struct decoder_trial *draw_decoder(attn_context *context, enum scale scale, bool padded)
{
    struct decoder_trial *self = test_allocate(1, sizeof *self);
    self->base = (struct trial){.forward = forward, .backward = backward, .reference = reference};
    self->batch = scale == LARGE ? draw_integer(9, 20) : draw_integer(1, 4);
    self->steps = draw_integer(scale == LARGE ? 2 : 1, scale == LARGE ? 3 : 5);
    attn_attention *attention = NULL;
    bool shares_values = draw_one_in(2);
    if (!draw_one_in(7)) {
        self->attention = draw_attention(scale);
        shares_values = shares_values && share_values(&self->attention);
        self->reference.attention = &self->attention;
        self->key_count = draw_one_in(6) ? draw_integer(15, 35) : draw_integer(1, 7);
        attention = new_attention(&self->attention);
    }
    attn_decoder_options options = draw_options(self->reference.attention, scale);
    describe_case("decoder of wiring %d, flags %u, cell %d, %d layers, hidden %d, context %d, "
                  "vocabulary %d, readout %d of inputs %u, batch %d, %d steps, %d keys; score %d, "
                  "mode %d, %d heads, projections %u%s",
                  options.wiring, options.flags, options.cell, options.layers, options.hidden_dim,
                  options.context_dim, options.vocabulary, options.readout_dim,
                  options.readout_inputs, (int)self->batch, (int)self->steps, (int)self->key_count,
                  self->attention.score, self->attention.mode, self->attention.heads,
                  self->attention.projections, padded ? ", padded" : "");
    self->decoder = new_decoder(&options, attention);
    start_trial(&self->base, attn_decoder_parameters(self->decoder));
    self->reference.options = options;
    self->reference.scope = self->base.scope;
    add_sequences(self, padded);
    if (attention)
        add_memory(self, context, attention, shares_values);
    add_state(self);
    return self;
}

struct trial *decoder_trial(attn_context *context, enum scale scale)
{
    return &draw_decoder(context, scale, !draw_one_in(3))->base;
}

struct decoder_trial *unpadded_decoder_trial(attn_context *context, enum scale scale)
{
    return draw_decoder(context, scale, false);
}
