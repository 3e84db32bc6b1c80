/* Where things are in a row of a decoder's state. */
#include "core/arithmetic.h"
#include "layers/recurrent/decoder/decoder.h"

static int64_t fixed_width(const attn_decoder *decoder)
{
    const attn_decoder_options *o = &decoder->options;
    int64_t vectors =
        (o->cell == ATTN_CELL_LSTM ? 2 : 1) * o->layers + (o->wiring == ATTN_WIRING_LUONG);
    return vectors * o->hidden_dim + o->context_dim;
}

static int64_t weight_rows(const attn_decoder *decoder)
{
    return !decoder->attention ? 0 : history_channels(decoder->attention) == 2 ? 2 : 1;
}

int64_t state_width(const attn_decoder *decoder, int64_t keys)
{
    return fixed_width(decoder) + weight_rows(decoder) * keys;
}

/* Takes the next `width` columns, or none. */
static struct matrix cut(struct matrix *rest, int64_t width, bool present)
{
    if (!present)
        return NO_MATRIX;
    struct matrix part = slice_columns(*rest, 0, width);
    *rest = slice_columns(*rest, width, rest->columns - width);
    return part;
}

struct state_parts parts_of(const attn_decoder *decoder, struct matrix state)
{
    const attn_decoder_options *o = &decoder->options;
    int64_t stack = (int64_t)o->layers * o->hidden_dim;
    int64_t rows = weight_rows(decoder);
    struct state_parts parts;
    parts.hidden = cut(&state, stack, true);
    parts.cell = cut(&state, stack, o->cell == ATTN_CELL_LSTM);
    parts.context = cut(&state, o->context_dim, o->context_dim > 0);
    parts.combined = cut(&state, o->hidden_dim, o->wiring == ATTN_WIRING_LUONG);
    parts.history = state;
    parts.weights = cut(&state, rows == 2 ? state.columns / 2 : state.columns, rows > 0);
    parts.weight_sum = cut(&state, state.columns, rows == 2);
    return parts;
}

static void copy_keys(struct matrix to, struct matrix from)
{
    int64_t shared = lesser(to.columns, from.columns);
    matrix_copy(slice_columns(to, 0, shared), from);
    matrix_clear(slice_columns(to, shared, to.columns - shared));
}

void state_copy(const attn_decoder *decoder, struct matrix to, struct matrix from)
{
    matrix_copy(slice_columns(to, 0, fixed_width(decoder)), from);
    copy_keys(parts_of(decoder, to).weights, parts_of(decoder, from).weights);
    copy_keys(parts_of(decoder, to).weight_sum, parts_of(decoder, from).weight_sum);
}

struct cell_state layer_of(const attn_decoder *decoder, const struct state_parts *parts, int layer)
{
    int64_t width = decoder->options.hidden_dim;
    return (struct cell_state){slice_columns(parts->hidden, layer * width, width),
                               slice_columns(parts->cell, layer * width, width)};
}

struct matrix join_context_and_state(struct worker *worker, const attn_decoder *decoder,
                                     const struct state_parts *parts)
{
    struct matrix state = layer_of(decoder, parts, decoder->options.layers - 1).hidden;
    int64_t split = parts->context.columns;
    struct matrix joined = scratch_matrix(worker, state.rows, split + state.columns);
    matrix_copy(slice_columns(joined, 0, split), parts->context);
    matrix_copy(slice_columns(joined, split, state.columns), state);
    return joined;
}

/* Rows start on cache lines. */
static int64_t padded(int64_t width)
{
    return round_up(width, LINE_FLOATS);
}

int64_t decoding_size(int64_t rows, int64_t width)
{
    return times(rows, padded(width) * (int64_t)sizeof(float) +
                           (int64_t)(sizeof(int64_t) + sizeof(int32_t)));
}

struct decoding decoding_in(void *memory, int64_t rows, int64_t width)
{
    struct decoding decoding = {.state = {memory, rows, width, padded(width)}};
    decoding.streams = (int64_t *)row_of(decoding.state, rows);
    decoding.items = (int32_t *)(decoding.streams + rows);
    return decoding;
}

struct decoding decoding_select(void *memory, const struct decoding *from, const int32_t *rows,
                                int64_t count)
{
    struct decoding to = decoding_in(memory, count, from->state.columns);
    to.keyset = from->keyset;
    to.seed = from->seed;
    to.step = from->step;
    for (int64_t i = 0; i < count; i++) {
        int64_t row = rows ? rows[i] : i;
        floats_copy(row_of(to.state, i), row_of(from->state, row), to.state.columns);
        to.items[i] = from->items[row];
        to.streams[i] = from->streams[row];
    }
    return to;
}

struct decoding decoding_take(struct worker *worker, struct arena *arena,
                              const struct decoding *from, const int32_t *rows, int64_t count)
{
    return decoding_select(take(worker, arena, decoding_size(count, from->state.columns), 1), from,
                           rows, count);
}
