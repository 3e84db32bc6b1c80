/* The wirings. Their backward passes mirror them in backward.c. */
#include "core/random.h"
#include "kernels/kernels.h"
#include "layers/recurrent/decoder/decoder.h"
#include "layers/tape.h"

struct step {
    const attn_decoder *decoder;
    const struct decoding *decoding;
    struct matrix gates;  /* From project_inputs(), for the rows that step; overwritten. */
    struct matrix shares; /* Stands for the context if the decoding is folded. */
    enum attn_mode mode;
    /* With a backward pass to come: the trace, the step's place and first row in it. */
    const struct decoder_trace *trace;
    int64_t index, first;
    struct arena *keep;
};

static const struct cell_trace untraced;

static const struct cell_trace *trace_of(const struct step *step, int cell)
{
    return step->trace ? &step->trace->cells[cell] : &untraced;
}

static struct cell_state top_of(const struct step *step, const struct state_parts *s)
{
    return layer_of(step->decoder, s, step->decoder->options.layers - 1);
}

/* s' = cell(s, x) */
static void advance_cell(struct worker *worker, const struct step *step, const struct cell *cell,
                         int index, struct matrix x, struct cell_state state)
{
    struct matrix gates = scratch_matrix(worker, x.rows, cell->gate_width);
    (void)linear_forward(worker, &cell->input, x, gates, NULL);
    cell_step(worker, cell, gates, state, trace_of(step, index), step->first);
}

/* s' = cell(s, [y; fed]), up the stack. */
static void advance_cells(struct worker *worker, const struct step *step,
                          const struct state_parts *s, struct matrix fed)
{
    const attn_decoder *decoder = step->decoder;
    if (decoder->fed_dim && step->shares.data) {
        matrix_add(step->gates, folded_gates(decoder, step->shares));
    } else if (decoder->fed_dim) {
        gemm(worker, step->gates, plain(fed),
             operand_slice_rows(forward_weight(decoder->cells->input.weight), decoder->fed_column,
                                decoder->fed_dim),
             step->gates, rounding_of(worker));
        if (step->trace)
            matrix_copy(slice_rows(step->trace->fed, step->first, fed.rows), fed);
    }
    cell_step(worker, decoder->cells, step->gates, layer_of(decoder, s, 0), trace_of(step, 0),
              step->first);
    for (int i = 1; i < decoder->options.layers; i++)
        advance_cell(worker, step, &decoder->cells[i], i, layer_of(decoder, s, i - 1).hidden,
                     layer_of(decoder, s, i));
}

/* c = attend(s), with the top cell's state as it is now. */
static void attend_from_state(struct worker *worker, const struct step *step,
                              const struct state_parts *s)
{
    const attn_attention *layer = step->decoder->attention;
    const struct decoding *decoding = step->decoding;
    if (!layer)
        return;
    struct attention_call call = {
        .selection = {.items = decoding->items,
                      .streams = decoding->streams,
                      .seed = random_mix(decoding->seed, (uint64_t)decoding->step),
                      .mode = step->mode},
        .queries = heads_of_items(kept_copy(worker, step->keep, top_of(step, s).hidden)),
        .keyset = decoding->keyset,
        .own = decoding->own,
        .history = history_channels(layer) ? kept_copy(worker, step->keep, s->history) : NO_MATRIX,
    };
    int64_t heads = layer->options.heads;
    int64_t keys = s->weights.columns;
    struct matrix weights = scratch_matrix(worker, s->weights.rows, heads * keys);
    struct attention_trace trace = attention_apply(
        worker, layer, &call, heads_of_items(step->shares.data ? step->shares : s->context),
        split_heads(heads_of_items(weights), heads), step->keep);
    if (step->trace)
        step->trace->steps[step->index] = (struct attention_step){call, trace};

    matrix_clear(s->weights);
    for (int64_t row = 0; row < weights.rows; row++) {
        for (int64_t head = 0; head < heads; head++)
            kernels->add_scaled(row_of(s->weights, row), row_of(weights, row) + head * keys,
                                1.0F / (float)heads, keys);
    }
    matrix_add(s->weight_sum, s->weights);
}

/* Bahdanau: attend with the previous state, then advance the cells on [y; c]. */
static void step_bahdanau(struct worker *worker, const struct step *step,
                          const struct state_parts *s)
{
    attend_from_state(worker, step, s);
    advance_cells(worker, step, s, s->context);
}

/* Luong: advance the cells on [y; h~], attend with the new state, then h~ = tanh(W [c; s']). */
static void step_luong(struct worker *worker, const struct step *step, const struct state_parts *s)
{
    advance_cells(worker, step, s, s->combined);
    attend_from_state(worker, step, s);
    (void)linear_forward(worker, &step->decoder->combine,
                         join_context_and_state(worker, step->decoder, s), s->combined, NULL);
}

/* Conditional: advance the cells on y, attend with that state, then advance a second cell on c. */
static void step_conditional(struct worker *worker, const struct step *step,
                             const struct state_parts *s)
{
    advance_cells(worker, step, s, NO_MATRIX);
    attend_from_state(worker, step, s);
    const struct cell *second = &step->decoder->second_cell;
    if (step->shares.data) {
        struct matrix gates = folded_gates(step->decoder, step->shares);
        linear_complete(worker, &second->input, slice_columns(s->context, 0, 0), gates, gates);
        cell_step(worker, second, gates, top_of(step, s), &untraced, 0);
    } else {
        advance_cell(worker, step, second, step->decoder->options.layers, s->context,
                     top_of(step, s));
    }
}

static void advance(struct worker *worker, const struct step *step)
{
    static void (*const wirings[])(struct worker *, const struct step *,
                                   const struct state_parts *) = {
        [ATTN_WIRING_BAHDANAU] = step_bahdanau,
        [ATTN_WIRING_LUONG] = step_luong,
        [ATTN_WIRING_CONDITIONAL] = step_conditional,
    };
    size_t mark = scratch_mark(worker);
    struct state_parts parts =
        parts_of(step->decoder, slice_rows(step->decoding->state, 0, step->gates.rows));
    wirings[step->decoder->options.wiring](worker, step, &parts);
    scratch_rewind(worker, mark);
}

/* The inputs' share of the first cell's gates, with their bias. */
static struct matrix project_inputs(struct worker *worker, const attn_decoder *decoder,
                                    struct matrix inputs)
{
    const struct linear *input = &decoder->cells->input;
    struct matrix gates = scratch_matrix(worker, inputs.rows, decoder->cells->gate_width);
    gemm(worker, gates, plain(inputs),
         operand_slice_rows(forward_weight(input->weight), decoder->input_column, inputs.columns),
         bias_from(input, 0), rounding_of(worker));
    return gates;
}

static enum attn_mode own_mode(const attn_decoder *decoder)
{
    return decoder->attention ? decoder->attention->options.mode : ATTN_MODE_SOFT;
}

struct matrix decoder_advance(struct worker *worker, const attn_decoder *decoder,
                              struct decoding *decoding, struct matrix inputs, bool reads_out)
{
    struct matrix shares = decoding->is_folded
                               ? scratch_lined(worker, inputs.rows, decoding->keyset->values.width)
                               : NO_MATRIX;
    advance(worker, &(struct step){.decoder = decoder,
                                   .shares = shares,
                                   .decoding = decoding,
                                   .gates = project_inputs(worker, decoder, inputs),
                                   .mode = own_mode(decoder)});
    decoding->step++;
    if (!reads_out)
        return NO_MATRIX;
    return read_out(worker, decoder, decoding->state, inputs, folded_units(decoder, shares), NULL)
        .hidden;
}

void decoder_step(struct worker *worker, const attn_decoder *decoder, struct decoding *decoding,
                  struct matrix inputs, struct matrix logits)
{
    size_t mark = scratch_mark(worker);
    struct matrix hidden = decoder_advance(worker, decoder, decoding, inputs, logits.data != NULL);
    if (logits.data)
        (void)linear_forward(worker, &decoder->output, hidden, logits, NULL);
    scratch_rewind(worker, mark);
}

static struct decoder_trace trace_create(struct worker *worker, const attn_decoder *decoder,
                                         const struct layout *layout, struct arena *keep)
{
    int layers = decoder->options.layers;
    struct decoder_trace trace = {
        .cells = take(worker, keep, layers + 1, sizeof *trace.cells),
        .fed = take_matrix(worker, keep, layout->rows, decoder->fed_dim),
        .steps = take(worker, keep, layout->steps, sizeof *trace.steps),
    };
    for (int i = 0; i < layers; i++)
        trace.cells[i] = cell_trace_create(worker, &decoder->cells[i], layout->rows, keep);
    if (decoder->options.wiring == ATTN_WIRING_CONDITIONAL)
        trace.cells[layers] = cell_trace_create(worker, &decoder->second_cell, layout->rows, keep);
    return trace;
}

void decoder_run(struct worker *worker, const attn_decoder *decoder, struct decoder_pass *pass,
                 struct arena *keep)
{
    const struct layout *layout = &pass->layout;
    struct decoding *decoding = &pass->decoding;
    pass->states =
        take_matrix(worker, lasting(worker, keep), layout->rows, decoding->state.columns);
    if (keep)
        pass->trace = trace_create(worker, decoder, layout, keep);
    size_t mark = scratch_mark(worker);
    struct matrix gates = project_inputs(worker, decoder, pass->inputs);
    struct step step = {.decoder = decoder,
                        .decoding = decoding,
                        .mode = own_mode(decoder),
                        .trace = keep ? &pass->trace : NULL,
                        .keep = keep};
    for (step.index = 0; step.index < layout->steps; step.index++, decoding->step++) {
        step.gates = step_rows(layout, gates, step.index);
        step.first = layout->starts[step.index];
        if (pass->reinforces)
            step.mode = random_uniform(~decoding->seed, (uint64_t)step.index) < 0.5F
                            ? ATTN_MODE_SOFT
                            : ATTN_MODE_SAMPLE;
        advance(worker, &step);
        matrix_copy(step_rows(layout, pass->states, step.index), decoding->state);
    }
    scratch_rewind(worker, mark);
    pass->readout = read_out(worker, decoder, pass->states, pass->inputs, NO_MATRIX, keep);
}
