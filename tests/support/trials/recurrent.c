/* Trials of cells and of encoders. To the reference, a cell is an encoder of one step. */
#include "support/trials/trial.h"

struct recurrent_trial {
    struct trial base;
    attn_encoder_options options;
    attn_encoder *encoder;
    attn_cell *cell;
    int64_t batch, steps, directions;
    struct port *input, *lengths, *output;
    struct port *before[2], *after[2]; /* The hidden state, then an LSTM's cell state. */
};

static attn_status forward(struct trial *trial, attn_context *context)
{
    const struct recurrent_trial *self = (struct recurrent_trial *)trial;
    attn_recurrent_args args = {
        .size = sizeof args,
        .input = port_tensor(self->input),
        .lengths = port_tensor(self->lengths),
        .hidden = port_tensor(self->before[0]),
        .cell = port_tensor(self->before[1]),
        .output = port_tensor(self->output),
        .next_hidden = port_tensor(self->after[0]),
        .next_cell = port_tensor(self->after[1]),
        .tape = trial->tape,
    };
    return self->cell ? attn_cell_forward(context, self->cell, &args)
                      : attn_encoder_forward(context, self->encoder, &args);
}

static attn_status backward(struct trial *trial, attn_context *context)
{
    const struct recurrent_trial *self = (struct recurrent_trial *)trial;
    attn_recurrent_backward_args args = {
        .size = sizeof args,
        .output_gradient = port_gradient(self->output),
        .next_hidden_gradient = port_gradient(self->after[0]),
        .next_cell_gradient = port_gradient(self->after[1]),
        .input_gradient = port_gradient(self->input),
        .hidden_gradient = port_gradient(self->before[0]),
        .cell_gradient = port_gradient(self->before[1]),
        .gradients = trial->gradients,
    };
    return self->cell ? attn_cell_backward(context, self->cell, trial->tape, &args)
                      : attn_encoder_backward(context, self->encoder, trial->tape, &args);
}

static void reference(struct trial *trial)
{
    const struct recurrent_trial *self = (struct recurrent_trial *)trial;
    int64_t n = self->options.hidden_dim, states = self->options.layers * self->directions;
    for (int64_t item = 0; item < self->batch; item++) {
        double *parts[2] = {new_doubles(states * n), new_doubles(states * n)};
        for (int part = 0; part < 2; part++)
            for (int64_t s = 0; s < states && self->before[part]; s++)
                copy_doubles(parts[part] + s * n,
                             self->before[part]->values + (s * self->batch + item) * n, n);
        int64_t length = entry_or(self->lengths, item, self->steps);
        const double *x = self->input->values + item * self->steps * self->options.input_dim;
        const double *output = reference_encoder(trial->scope, self->options, x, length,
                                                 (struct recurrent_state){parts[0], parts[1]});
        if (self->output)
            copy_doubles(self->output->values + item * self->steps * self->directions * n, output,
                         length * self->directions * n);
        for (int part = 0; part < 2; part++)
            for (int64_t s = 0; s < states && self->after[part]; s++)
                copy_doubles(self->after[part]->values + (s * self->batch + item) * n,
                             parts[part] + s * n, n);
    }
}

static void add_states(struct recurrent_trial *self)
{
    static const char *const before[] = {"hidden", "cell"};
    static const char *const after[] = {"next_hidden", "next_cell"};
    int64_t states = self->options.layers * self->directions;
    attn_tensor *state = states == 1 && draw_one_in(2)
                             ? ZEROS(self->batch, self->options.hidden_dim)
                             : ZEROS(states, self->batch, self->options.hidden_dim);
    for (int part = 0; part < (self->options.cell == ATTN_CELL_LSTM ? 2 : 1); part++) {
        if (!draw_one_in(4))
            self->before[part] = add_input(&self->base, before[part], randomize(state, 1));
        if (!self->output || !draw_one_in(4))
            self->after[part] = add_output(&self->base, after[part], state);
        if (self->output && self->after[part] && draw_one_in(4))
            self->after[part]->gradient = NULL;
    }
}

static struct recurrent_trial *draw_recurrent(enum scale scale, bool is_encoder)
{
    struct recurrent_trial *self = test_allocate(1, sizeof *self);
    self->base = (struct trial){.forward = forward, .backward = backward, .reference = reference};
    DEFAULTS(encoder, options);
    options.cell = draw_integer(ATTN_CELL_RNN, ATTN_CELL_LSTM);
    options.input_dim = draw_width(draw_one_in(2) ? scale : SMALL);
    options.hidden_dim = draw_width(scale);
    bool is_wide = options.hidden_dim > 256;
    options.layers = is_wide ? 1 : draw_integer(1, scale == LARGE ? 2 : 3);
    self->directions = is_encoder ? draw_integer(1, 2) : 1;
    options.flags = (draw_one_in(4) ? ATTN_ENCODER_NO_BIAS : 0) |
                    (self->directions == 2 ? ATTN_ENCODER_BIDIRECTIONAL : 0);
    self->options = options;
    self->batch = scale == LARGE && !is_wide ? draw_integer(7, 26) : draw_integer(1, 5);
    self->steps = is_encoder ? draw_integer(1, scale == LARGE ? 4 : 7) : 1;
    describe_case("%s of kind %d, flags %u, %d layers, %d to %d, batch %d, %d steps",
                  is_encoder ? "encoder" : "cell", options.cell, options.flags, options.layers,
                  options.input_dim, options.hidden_dim, (int)self->batch, (int)self->steps);
    return self;
}

struct trial *cell_trial(attn_context *context, enum scale scale)
{
    (void)context;
    struct recurrent_trial *self = draw_recurrent(scale, false);
    DEFAULTS(cell, options);
    options.flags = self->options.flags & ATTN_ENCODER_NO_BIAS ? ATTN_CELL_NO_BIAS : 0;
    options.kind = self->options.cell;
    options.input_dim = self->options.input_dim;
    options.hidden_dim = self->options.hidden_dim;
    options.layers = self->options.layers;
    self->cell = new_cell(&options);
    start_trial(&self->base, attn_cell_parameters(self->cell));
    self->input = add_input(&self->base, "input", RANDOM(self->batch, options.input_dim));
    if (!draw_one_in(4))
        self->output = add_output(&self->base, "output", ZEROS(self->batch, options.hidden_dim));
    add_states(self);
    return &self->base;
}

struct trial *encoder_trial(attn_context *context, enum scale scale)
{
    (void)context;
    struct recurrent_trial *self = draw_recurrent(scale, true);
    int64_t inputs = self->options.input_dim, outputs = self->directions * self->options.hidden_dim;
    self->encoder = new_encoder(&self->options);
    start_trial(&self->base, attn_encoder_parameters(self->encoder));
    if (!draw_one_in(3))
        self->lengths =
            add_input(&self->base, "lengths", draw_integers(self->batch, 0, (int)self->steps));
    attn_tensor *input = spoil_padding(RANDOM(self->batch, self->steps, inputs), 1, self->lengths);
    attn_tensor *output = ZEROS(self->batch, self->steps, outputs);
    if (self->batch == 1 && draw_one_in(2)) {
        input = RESHAPE(input, self->steps, inputs);
        output = RESHAPE(output, self->steps, outputs);
    }
    self->input = add_input(&self->base, "input", input);
    if (!draw_one_in(6))
        self->output = add_output(&self->base, "output", output);
    add_states(self);
    return &self->base;
}
