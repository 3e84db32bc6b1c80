/* attn_encoder, and attn_cell, which is an encoder of one direction run for one step. */
#include "core/check.h"
#include "core/options.h"
#include "core/tensor.h"
#include "layers/recurrent/encoder.h"
#include "layers/tape.h"

struct record {
    struct encoder_pass pass;
    attn_tensor input; /* For its shape alone. */
};

static const attn_encoder_options encoder_defaults = {
    .size = sizeof encoder_defaults, .cell = ATTN_CELL_GRU, .layers = 1};
static const attn_cell_options cell_defaults = {
    .size = sizeof cell_defaults, .kind = ATTN_CELL_GRU, .layers = 1};

static attn_status check_hidden(const attn_encoder *encoder, const attn_tensor *state,
                                const char *name, bool of_lstm, int64_t batch)
{
    if (!state)
        return ATTN_OK;
    REQUIRE(!of_lstm || encoder->cells->kind == ATTN_CELL_LSTM, "%s: only an LSTM has a cell state",
            name);
    int64_t count = (int64_t)encoder->layers * encoder->directions;
    if (count == 1 && state->rank == 2)
        return CHECK_SHAPE(state, name, FLOATS, batch, encoder->cells->width);
    return CHECK_SHAPE(state, name, FLOATS, count, batch, encoder->cells->width);
}

static attn_status check_sequences(const attn_tensor *sequences, const char *name,
                                   const attn_tensor *input, int64_t width)
{
    return sequences ? check_like(sequences, name, input, width) : ATTN_OK;
}

static struct cell_state read_state(struct worker *worker, const attn_encoder *encoder,
                                    const struct layout *layout, const attn_tensor *hidden,
                                    const attn_tensor *cell)
{
    struct cell_state state = encoder_zero_state(worker, worker->arena, encoder, layout->batch);
    for (int64_t first = 0; first < state.hidden.rows; first += layout->batch) {
        layout_sort(layout, slice_rows(state.hidden, first, layout->batch), hidden, first);
        layout_sort(layout, slice_rows(state.cell, first, layout->batch), cell, first);
    }
    return state;
}

static void write_state(const struct layout *layout, struct cell_state state,
                        const attn_tensor *hidden, const attn_tensor *cell)
{
    for (int64_t first = 0; first < state.hidden.rows; first += layout->batch) {
        layout_unsort(layout, hidden, first, slice_rows(state.hidden, first, layout->batch));
        layout_unsort(layout, cell, first, slice_rows(state.cell, first, layout->batch));
    }
}

/* The layout addresses a tensor by rows, so [batch, width] serves as sequences of one step, and
 * [steps, width] as a batch of one. */
static attn_status forward(attn_context *context, const attn_encoder *encoder,
                           const attn_recurrent_args *args, bool one_step)
{
    attn_recurrent_args a = {0};
    TRY(OPTIONS_READ(&a, args));
    REQUIRE_FLAGS(&a, flags, 0);
    TRY(check_tensor(a.input, "input", FLOATS, 2, one_step ? 2 : 3));
    TRY(check_width(a.input, "input", linear_input_dim(&encoder->cells->input)));
    int64_t batch = one_step || a.input->rank == 3 ? a.input->shape[0] : 1;
    int64_t steps = one_step ? 1 : a.input->shape[a.input->rank - 2];
    REQUIRE(!one_step || !a.lengths, "lengths: a cell makes one step, and takes none");
    TRY(check_integers(a.lengths, "lengths", batch, 0, steps));
    TRY(check_sequences(a.output, "output", a.input, encoder->directions * encoder->cells->width));
    TRY(check_hidden(encoder, a.hidden, "hidden", false, batch));
    TRY(check_hidden(encoder, a.cell, "cell", true, batch));
    TRY(check_hidden(encoder, a.next_hidden, "next_hidden", false, batch));
    TRY(check_hidden(encoder, a.next_cell, "next_cell", true, batch));
    TRY(CHECK_DISJOINT(3, FIELD(&a, output), {"next_hidden", a.next_hidden, a.hidden},
                       {"next_cell", a.next_cell, a.cell}, FIELD(&a, input), FIELD(&a, lengths),
                       FIELD(&a, hidden), FIELD(&a, cell)));

    CALL_BEGIN(context, worker);
    struct arena *keep = tape_start(a.tape, &encoder->table);
    struct record record = {.input = *a.input};
    struct encoder_pass *pass = &record.pass;
    pass->layout = layout_create(worker, lasting(worker, keep), a.lengths, batch, steps);
    pass->state = read_state(worker, encoder, &pass->layout, a.hidden, a.cell);
    struct matrix input =
        take_matrix(worker, lasting(worker, keep), pass->layout.rows, width_of(a.input));
    layout_gather(worker, &pass->layout, input, a.input);
    layout_scatter(worker, &pass->layout, a.output,
                   encoder_run(worker, encoder, pass, input, keep));
    tape_finish(worker, a.tape, &record, sizeof record, NULL);
    write_state(&pass->layout, pass->state, a.next_hidden, a.next_cell);
    return call_end(context);
}

static attn_status backward(attn_context *context, const attn_encoder *encoder,
                            const attn_tape *tape, const attn_recurrent_backward_args *args)
{
    attn_recurrent_backward_args a = {0};
    TRY(OPTIONS_READ(&a, args));
    REQUIRE_FLAGS(&a, flags, 0);
    TRY(check_tape(tape, &encoder->table, a.gradients));
    const struct record *record = tape->record;
    const struct layout *layout = &record->pass.layout;
    int64_t width = encoder->directions * encoder->cells->width;
    TRY(check_sequences(a.output_gradient, "output_gradient", &record->input, width));
    TRY(check_sequences(a.input_gradient, "input_gradient", &record->input,
                        width_of(&record->input)));
    TRY(check_hidden(encoder, a.next_hidden_gradient, "next_hidden_gradient", false,
                     layout->batch));
    TRY(check_hidden(encoder, a.next_cell_gradient, "next_cell_gradient", true, layout->batch));
    TRY(check_hidden(encoder, a.hidden_gradient, "hidden_gradient", false, layout->batch));
    TRY(check_hidden(encoder, a.cell_gradient, "cell_gradient", true, layout->batch));
    TRY(CHECK_DISJOINT(3, FIELD(&a, input_gradient),
                       {"hidden_gradient", a.hidden_gradient, a.next_hidden_gradient},
                       {"cell_gradient", a.cell_gradient, a.next_cell_gradient},
                       FIELD(&a, output_gradient), FIELD(&a, next_hidden_gradient),
                       FIELD(&a, next_cell_gradient)));

    CALL_BEGIN(context, worker);
    struct cell_state d_state =
        read_state(worker, encoder, layout, a.next_hidden_gradient, a.next_cell_gradient);
    struct matrix d_output = scratch_matrix(worker, layout->rows, width);
    layout_gather(worker, layout, d_output, a.output_gradient);
    layout_scatter(
        worker, layout, a.input_gradient,
        encoder_run_backward(worker, encoder, &record->pass, d_output, d_state, a.gradients));
    write_state(layout, d_state, a.hidden_gradient, a.cell_gradient);
    return call_end(context);
}

attn_status attn_encoder_options_init(attn_encoder_options *options, size_t size)
{
    return OPTIONS_WRITE(options, size, &encoder_defaults);
}

attn_status attn_encoder_create(const attn_encoder_options *options, attn_encoder **encoder)
{
    REQUIRE_SET(encoder);
    attn_encoder_options known = encoder_defaults;
    attn_encoder *self;
    TRY(OPTIONS_READ(&known, options));
    TRY(encoder_build(&known, &self));
    TRY(layer_complete(&self->table));
    *encoder = self;
    return ATTN_OK;
}

void attn_encoder_free(attn_encoder *encoder)
{
    object_release(encoder);
}

attn_parameters *attn_encoder_parameters(attn_encoder *encoder)
{
    return encoder ? &encoder->table : NULL;
}

attn_status attn_encoder_forward(attn_context *context, const attn_encoder *encoder,
                                 const attn_recurrent_args *args)
{
    REQUIRE_SET(encoder);
    return forward(context, encoder, args, false);
}

attn_status attn_encoder_backward(attn_context *context, const attn_encoder *encoder,
                                  const attn_tape *tape, const attn_recurrent_backward_args *args)
{
    REQUIRE_SET(encoder);
    return backward(context, encoder, tape, args);
}

attn_status attn_cell_options_init(attn_cell_options *options, size_t size)
{
    return OPTIONS_WRITE(options, size, &cell_defaults);
}

attn_status attn_cell_create(const attn_cell_options *options, attn_cell **cell)
{
    REQUIRE_SET(cell);
    attn_cell_options known = cell_defaults;
    TRY(OPTIONS_READ(&known, options));
    REQUIRE_FLAGS(&known, flags, ATTN_CELL_NO_BIAS);
    REQUIRE_RANGE(&known, kind, ATTN_CELL_RNN, ATTN_CELL_LSTM);
    attn_encoder_options as_encoder = {
        .size = sizeof as_encoder,
        .flags = known.flags & ATTN_CELL_NO_BIAS ? ATTN_ENCODER_NO_BIAS : 0,
        .cell = known.kind,
        .input_dim = known.input_dim,
        .hidden_dim = known.hidden_dim,
        .layers = known.layers,
    };
    attn_encoder *encoder;
    TRY(attn_encoder_create(&as_encoder, &encoder));
    *cell = (attn_cell *)encoder;
    return ATTN_OK;
}

void attn_cell_free(attn_cell *cell)
{
    object_release(cell);
}

attn_parameters *attn_cell_parameters(attn_cell *cell)
{
    return attn_encoder_parameters((attn_encoder *)cell);
}

attn_status attn_cell_forward(attn_context *context, const attn_cell *cell,
                              const attn_recurrent_args *args)
{
    REQUIRE_SET(cell);
    return forward(context, (const attn_encoder *)cell, args, true);
}

attn_status attn_cell_backward(attn_context *context, const attn_cell *cell, const attn_tape *tape,
                               const attn_recurrent_backward_args *args)
{
    REQUIRE_SET(cell);
    return backward(context, (const attn_encoder *)cell, tape, args);
}
