/* The wirings' backward passes. Each turns the gradient of the state after a step into that of the
 * state before; the weights' gradients wait until every step is done. */
#include "kernels/kernels.h"
#include "layers/recurrent/decoder/decoder.h"

/* A cell's backward pass, and the part of its input weight that the steps need, packed once. */
struct returning_cell {
    struct cell_backward pass;
    struct operand input_weight;
};

struct backward {
    const attn_decoder *decoder;
    const struct decoder_pass *pass;
    const struct decoder_gradients *d;
    struct returning_cell *cells; /* [layers], then the second cell. */
    struct operand combine_weight;
    struct matrix d_combine_units;
    int64_t step, first;
};

static struct cell_state top_of(const struct backward *b, const struct state_parts *d)
{
    return layer_of(b->decoder, d, b->decoder->options.layers - 1);
}

/* Adds the gradient of the cell's input to `d_input`, unless that is absent. */
static void retreat_cell(struct worker *worker, const struct backward *b, int index,
                         struct cell_state d_state, struct matrix d_input)
{
    struct matrix d_gates = cell_step_backward(worker, &b->cells[index].pass, d_state, b->first);
    if (d_input.data)
        gemm(worker, d_input, plain(d_gates), b->cells[index].input_weight, d_input,
             rounding_of(worker));
}

static void retreat_cells(struct worker *worker, const struct backward *b,
                          const struct state_parts *d, struct matrix d_fed)
{
    for (int i = b->decoder->options.layers - 1; i > 0; i--)
        retreat_cell(worker, b, i, layer_of(b->decoder, d, i),
                     layer_of(b->decoder, d, i - 1).hidden);
    retreat_cell(worker, b, 0, layer_of(b->decoder, d, 0), b->decoder->fed_dim ? d_fed : NO_MATRIX);
}

/* A fixed context's gradient is left to grow from step to step. */
static void retreat_attention(struct worker *worker, const struct backward *b,
                              const struct state_parts *d)
{
    const attn_attention *layer = b->decoder->attention;
    if (!layer)
        return;
    const struct attention_step *step = &b->pass->trace.steps[b->step];
    struct attention_gradients sums = {.output = heads_of_items(d->context),
                                       .queries = heads_of_items(top_of(b, d).hidden),
                                       .keyset = b->d->keyset,
                                       .parameters = b->d->parameters};
    if (b->pass->reinforces && step->call.selection.mode == ATTN_MODE_SAMPLE)
        sums.reinforce = b->d->reinforce;
    if (history_channels(
            layer)) { /* The new weights replaced the old, and were added to the sum. */
        struct matrix d_weights = scratch_matrix(worker, d->weights.rows, d->weights.columns);
        matrix_copy(d_weights, d->weights);
        if (d->weight_sum.data)
            matrix_add(d_weights, d->weight_sum);
        matrix_clear(d->weights);
        sums.weights = heads_of_items(d_weights);
        sums.history = d->history;
    }
    attention_apply_backward(worker, layer, &step->call, &step->trace, &sums);
    matrix_clear(d->context);
}

static void retreat_bahdanau(struct worker *worker, const struct backward *b,
                             const struct state_parts *d)
{
    retreat_cells(worker, b, d, d->context);
    retreat_attention(worker, b, d);
}

static void retreat_luong(struct worker *worker, const struct backward *b,
                          const struct state_parts *d)
{
    int64_t rows = d->combined.rows;
    struct matrix combined =
        parts_of(b->decoder, slice_rows(b->pass->states, b->first, rows)).combined;
    struct matrix d_units = slice_rows(b->d_combine_units, b->first, rows);
    struct matrix d_joined = scratch_matrix(worker, rows, linear_input_dim(&b->decoder->combine));
    matrix_copy(d_units, d->combined);
    matrix_clear(d->combined);
    for (int64_t i = 0; i < rows; i++)
        kernels->tanh_backward(row_of(d_units, i), row_of(combined, i), d_units.columns);
    gemm(worker, d_joined, plain(d_units), b->combine_weight, NO_MATRIX, rounding_of(worker));
    matrix_add(d->context, d_joined);
    matrix_add(top_of(b, d).hidden, slice_columns(d_joined, d->context.columns, d_units.columns));

    retreat_attention(worker, b, d);
    retreat_cells(worker, b, d, d->combined);
}

static void retreat_conditional(struct worker *worker, const struct backward *b,
                                const struct state_parts *d)
{
    retreat_cell(worker, b, b->decoder->options.layers, top_of(b, d), d->context);
    retreat_attention(worker, b, d);
    retreat_cells(worker, b, d, NO_MATRIX);
}

static int cell_count(const attn_decoder *decoder)
{
    return decoder->options.layers + (decoder->options.wiring == ATTN_WIRING_CONDITIONAL);
}

static void start(struct worker *worker, struct backward *b)
{
    const attn_decoder *decoder = b->decoder;
    b->cells = scratch(worker, cell_count(decoder), sizeof *b->cells);
    for (int i = 0; i < cell_count(decoder); i++) {
        const struct cell *cell =
            i < decoder->options.layers ? &decoder->cells[i] : &decoder->second_cell;
        const struct parameter *weight = cell->input.weight;
        b->cells[i].pass = cell_backward_start(worker, cell, &b->pass->trace.cells[i]);
        b->cells[i].input_weight = pack_operand(
            worker,
            i ? backward_weight(worker, weight)
              : plain(parameter_columns(worker, weight, decoder->fed_column, decoder->fed_dim)),
            rounding_of(worker));
    }
    if (decoder->combine.weight) {
        b->combine_weight = pack_operand(worker, backward_weight(worker, decoder->combine.weight),
                                         rounding_of(worker));
        b->d_combine_units =
            scratch_matrix(worker, b->pass->layout.rows, decoder->options.hidden_dim);
    }
}

static void add_projection_gradients(struct worker *worker, const struct linear *linear,
                                     struct matrix d_units, struct matrix x, int64_t column,
                                     attn_gradients *gradients)
{
    add_weight_gradient(worker,
                        slice_columns(gradient_of(gradients, linear->weight), column, x.columns),
                        d_units, x);
    add_bias_gradient(worker, gradient_of(gradients, linear->bias), d_units);
}

static void finish(struct worker *worker, const struct backward *b)
{
    const attn_decoder *decoder = b->decoder;
    attn_gradients *gradients = b->d->parameters;
    struct state_parts after = parts_of(decoder, b->pass->states);
    for (int i = 0; i < cell_count(decoder); i++) {
        const struct cell_backward *pass = &b->cells[i].pass;
        struct matrix x = i == 0                        ? b->pass->inputs
                          : i < decoder->options.layers ? layer_of(decoder, &after, i - 1).hidden
                                                        : after.context;
        cell_backward_finish(worker, pass, gradients);
        add_projection_gradients(worker, &pass->cell->input, pass->d_sums.input, x,
                                 i ? 0 : decoder->input_column, gradients);
    }
    const struct parameter *weight = decoder->cells->input.weight;
    struct matrix d_gates = b->cells->pass.d_sums.input;
    add_weight_gradient(
        worker,
        slice_columns(gradient_of(gradients, weight), decoder->fed_column, decoder->fed_dim),
        d_gates, b->pass->trace.fed);
    gemm(worker, b->d->inputs, plain(d_gates),
         plain(parameter_columns(worker, weight, decoder->input_column, b->d->inputs.columns)),
         b->d->inputs, rounding_of(worker));
    if (decoder->combine.weight)
        add_projection_gradients(worker, &decoder->combine, b->d_combine_units,
                                 join_context_and_state(worker, decoder, &after), 0, gradients);
}

void decoder_run_backward(struct worker *worker, const attn_decoder *decoder,
                          const struct decoder_pass *pass, struct decoder_gradients *d)
{
    static void (*const wirings[])(struct worker *, const struct backward *,
                                   const struct state_parts *) = {
        [ATTN_WIRING_BAHDANAU] = retreat_bahdanau,
        [ATTN_WIRING_LUONG] = retreat_luong,
        [ATTN_WIRING_CONDITIONAL] = retreat_conditional,
    };
    const struct layout *layout = &pass->layout;
    d->inputs = scratch_zeros(worker, layout->rows, pass->inputs.columns);
    d->first_state = scratch_zeros(worker, layout->batch, pass->states.columns);
    size_t mark = scratch_mark(worker);
    struct matrix d_features =
        read_out_backward(worker, decoder, &pass->readout, d->readout, d->parameters);
    struct backward b = {.decoder = decoder, .pass = pass, .d = d};
    start(worker, &b);
    for (b.step = layout->steps - 1; b.step >= 0; b.step--) {
        size_t step_mark = scratch_mark(worker);
        struct state_parts parts =
            parts_of(decoder, slice_rows(d->first_state, 0, running_at(layout, b.step)));
        b.first = layout->starts[b.step];
        spread_features(decoder, step_rows(layout, d_features, b.step), &parts,
                        step_rows(layout, d->inputs, b.step));
        wirings[decoder->options.wiring](worker, &b, &parts);
        scratch_rewind(worker, step_mark);
    }
    finish(worker, &b);
    scratch_rewind(worker, mark);
}
