#include "support/reference/reference.h"

struct decoder_row reference_decoder_row(const struct reference_decoder *decoder,
                                         struct attention_item memory)
{
    int64_t states = (int64_t)decoder->options.layers * decoder->options.hidden_dim;
    return (struct decoder_row){
        .memory = memory,
        .state = {new_doubles(states), new_doubles(states)},
        .context = new_doubles(decoder->options.context_dim),
        .combined = new_doubles(decoder->options.hidden_dim),
        .history = new_doubles(2 * memory.key_count),
    };
}

static const double *embedding_of(const struct reference_decoder *decoder)
{
    return parameter(decoder->scope, "embedding.weight",
                     (int64_t)decoder->options.vocabulary * decoder->options.input_dim);
}

const double *reference_decoder_input(const struct reference_decoder *decoder, int64_t token)
{
    if (!(decoder->options.flags & ATTN_DECODER_ONE_HOT))
        return embedding_of(decoder) + token * decoder->options.input_dim;
    double *y = new_doubles(decoder->options.vocabulary);
    y[token] = 1;
    return y;
}

static void attend(const struct reference_decoder *decoder, struct decoder_row *row,
                   const double *query)
{
    if (!decoder->attention)
        return;
    struct attention_item item = row->memory;
    int64_t heads = decoder->attention->heads, keys = item.key_count;
    item.queries = query;
    item.query_count = 1;
    item.history = row->history;
    item.weights = new_doubles(heads * keys);
    row->context =
        reference_attention(inside(decoder->scope, "attention."), *decoder->attention, item);
    for (int64_t j = 0; j < keys; j++) {
        row->history[j] = 0;
        for (int64_t head = 0; head < heads; head++)
            row->history[j] += item.weights[head * keys + j] / (double)heads;
        row->history[keys + j] += row->history[j];
    }
}

/* The stacked cells, on y beside `width` more numbers. */
static void advance(const struct reference_decoder *decoder, struct decoder_row *row,
                    const double *y, const double *more, int32_t width)
{
    attn_decoder_options options = decoder->options;
    attn_cell_options cells = {.kind = options.cell,
                               .input_dim = options.input_dim + width,
                               .hidden_dim = options.hidden_dim,
                               .layers = options.layers};
    const double *x = options.flags & ATTN_DECODER_CONTEXT_FIRST
                          ? joined(more, width, y, options.input_dim)
                          : joined(y, options.input_dim, more, width);
    reference_cells(inside(decoder->scope, "cell."), cells, x, row->state);
}

static double *read_out(const struct reference_decoder *decoder, const double *state,
                        const double *y, const double *context)
{
    attn_decoder_options options = decoder->options;
    uint32_t inputs = options.readout_inputs;
    if (!inputs)
        inputs = options.wiring == ATTN_WIRING_LUONG
                     ? ATTN_READ_STATE
                     : ATTN_READ_STATE | ATTN_READ_INPUT | ATTN_READ_CONTEXT;
    int32_t state_width = inputs & ATTN_READ_STATE ? options.hidden_dim : 0;
    int32_t y_width = inputs & ATTN_READ_INPUT ? options.input_dim : 0;
    int32_t context_width = inputs & ATTN_READ_CONTEXT ? options.context_dim : 0;
    int32_t width = state_width + y_width + context_width;
    const double *x = joined(joined(state, state_width, y, y_width), state_width + y_width, context,
                             context_width);
    if (options.readout_dim) {
        attn_linear_options readout = {.input_dim = width,
                                       .output_dim = options.readout_dim,
                                       .activation = options.readout_activation};
        x = reference_linear(inside(decoder->scope, "readout."), readout, x, 1);
        width = options.readout_dim;
    }
    int64_t logits = options.output_dim ? options.output_dim : options.vocabulary;
    const double *weight = options.flags & ATTN_DECODER_TIE_OUTPUT
                               ? embedding_of(decoder)
                               : parameter(decoder->scope, "output.weight", logits * width);
    return affine(weight, parameter(decoder->scope, "output.bias", logits), x, 1, width, logits);
}

double *reference_decoder_step(const struct reference_decoder *decoder, struct decoder_row *row,
                               const double *y)
{
    attn_decoder_options options = decoder->options;
    int32_t hidden = options.hidden_dim, context = options.context_dim;
    int64_t top = (int64_t)(options.layers - 1) * hidden;
    double *s = row->state.hidden + top;
    if (options.wiring == ATTN_WIRING_BAHDANAU) {
        attend(decoder, row, s);
        advance(decoder, row, y, row->context, context);
        return read_out(decoder, s, y, row->context);
    }
    if (options.wiring == ATTN_WIRING_CONDITIONAL) {
        attn_cell_options second = {
            .kind = options.cell, .input_dim = context, .hidden_dim = hidden, .layers = 1};
        advance(decoder, row, y, NULL, 0);
        attend(decoder, row, s);
        reference_cells(inside(decoder->scope, "second_cell."), second, row->context,
                        (struct recurrent_state){s, row->state.cell + top});
        return read_out(decoder, s, y, row->context);
    }
    attn_linear_options combine = {
        .flags = options.flags & ATTN_DECODER_COMBINE_BIAS ? 0 : ATTN_LINEAR_NO_BIAS,
        .input_dim = context + hidden,
        .output_dim = hidden,
        .activation = ATTN_ACTIVATION_TANH};
    advance(decoder, row, y, row->combined,
            options.flags & ATTN_DECODER_NO_INPUT_FEEDING ? 0 : hidden);
    attend(decoder, row, s);
    row->combined = reference_linear(inside(decoder->scope, "combine."), combine,
                                     joined(row->context, context, s, hidden), 1);
    return read_out(decoder, row->combined, y, row->context);
}
