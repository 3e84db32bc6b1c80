#include "parameters/parameter.h"

#include "core/arithmetic.h"
#include "core/tensor.h"

enum {
    BLOCK_FLOATS = 16 << 10
};

static void destroy(void *self)
{
    object_release(((struct parameter *)self)->storage);
    object_release(((struct parameter *)self)->coarse);
}

struct parameter *parameter_create(struct parameter_spec spec)
{
    struct parameter *self = object_create(sizeof *self, destroy);
    if (!self)
        return NULL;
    self->spec = spec;
    self->rows = spec.rank == 1 ? 1 : spec.shape[0];
    self->columns = spec.shape[spec.rank - 1] * (spec.rank == 3 ? spec.shape[1] : 1);
    self->format = FLOAT32_FORMAT;
    return self;
}

/* The words of a row. */
static int64_t depth_of(const struct parameter *p)
{
    return words_in(p->format, p->columns);
}

/* A row's place among the panels' columns: those from the split on start a new panel. */
static int64_t place_of(const struct parameter *p, int64_t row)
{
    int64_t split = p->spec.split;
    return row < split ? row : round_up(split, kernels->panel) + row - split;
}

int64_t padded_rows(const struct parameter *parameter)
{
    int64_t rows = parameter->rows;
    return parameter->spec.packed ? round_up(place_of(parameter, rows), kernels->panel) : rows;
}

int64_t storage_words(const struct parameter *parameter)
{
    int64_t words =
        times(padded_rows(parameter), depth_of(parameter) + parameter->format->has_scales);
    return plus(words, LINE_FLOATS - 1) / LINE_FLOATS * LINE_FLOATS;
}

void parameter_place(struct parameter *parameter, void *storage, float *words)
{
    parameter->storage = object_retain(storage);
    parameter->words = words;
    parameter->scales =
        parameter->format->has_scales ? words + padded_rows(parameter) * depth_of(parameter) : NULL;
}

float *scale_of(const struct parameter *parameter, int64_t row)
{
    return parameter->scales ? parameter->scales + place_of(parameter, row) : NULL;
}

attn_tensor parameter_view(const struct parameter *parameter, const float *data)
{
    return tensor_packed(ATTN_FLOAT32, data, parameter->spec.rank, parameter->spec.shape);
}

static float *packed_row(const struct parameter *p, int64_t row)
{
    int64_t place = place_of(p, row);
    return p->words + (place - place % kernels->panel) * depth_of(p) + place % kernels->panel;
}

static void move_one_row(float *packed, float *row, int64_t count, bool writes)
{
    for (int64_t k = 0, panel = kernels->panel; k < count; k++, packed += panel)
        memcpy(writes ? packed : row + k, writes ? row + k : packed, sizeof *row);
}

static void move_panels(const struct parameter *p, int64_t row, struct matrix words, bool writes)
{
    int64_t panel = kernels->panel;
    for (int64_t i = 0, count; i < words.rows; i += count) {
        int64_t end = row + i < p->spec.split ? p->spec.split : p->rows;
        count = lesser(panel, end - (row + i));
        float *packed = packed_row(p, row + i);
        if (place_of(p, row + i) % panel != 0 || count > words.rows - i) {
            move_one_row(packed, row_of(words, i), words.columns, writes);
            count = 1;
        } else if (writes) {
            kernels->pack_transposed(packed, slice_rows(words, i, count));
        } else {
            kernels->unpack_transposed(slice_rows(words, i, count), packed, 0);
        }
    }
}

static bool lies_by_input(const struct parameter *p)
{
    return p->spec.follows_relu && p->format->has_scales;
}

/* Copies between the storage and `words`, which are whole rows from `row` on. */
static void move_words(const struct parameter *p, int64_t row, struct matrix words, bool writes)
{
    if (!p->spec.packed) {
        struct matrix own = matrix_of(p->words + row * depth_of(p), words.rows, words.columns);
        matrix_copy(writes ? own : words, writes ? words : own);
    } else if (lies_by_input(p)) {
        move_by_input(parameter_operand(p, 0, p->rows), row, words, writes);
    } else {
        if (writes)
            flip_words(p->format, words);
        move_panels(p, row, words, writes);
        flip_words(p->format, words);
    }
}

void parameter_read_words(const struct parameter *parameter, int64_t first, struct matrix words)
{
    move_words(parameter, first, words, false);
}

void parameter_write_words(struct parameter *parameter, int64_t first, struct matrix words)
{
    move_words(parameter, first, words, true);
}

void parameter_read(const struct parameter *parameter, int64_t first, struct matrix rows)
{
    parameter_read_words(parameter, first, slice_columns(rows, 0, depth_of(parameter)));
    for (int64_t i = 0; parameter->format->decode && i < rows.rows; i++)
        parameter->format->decode(row_of(rows, i), row_of(rows, i), rows.columns,
                                  parameter->scales ? *scale_of(parameter, first + i) : 1);
}

void parameter_write(struct parameter *parameter, int64_t first, struct matrix rows)
{
    for (int64_t i = 0; parameter->format->encode && i < rows.rows; i++) {
        float scale = parameter->format->encode(row_of(rows, i), row_of(rows, i), rows.columns);
        if (parameter->scales)
            *scale_of(parameter, first + i) = scale;
    }
    parameter_write_words(parameter, first, slice_columns(rows, 0, depth_of(parameter)));
}

static int64_t block_rows(const struct parameter *p)
{
    int64_t unit = p->spec.packed ? kernels->panel : 1;
    return lesser(round_up(divide_up(BLOCK_FLOATS, p->columns), unit), p->rows);
}

struct matrix parameter_block(const struct parameter *parameter, int64_t first, float *buffer)
{
    int64_t end = first < parameter->spec.split ? parameter->spec.split : parameter->rows;
    return matrix_of(buffer, lesser(block_rows(parameter), end - first), parameter->columns);
}

int64_t block_floats(const struct parameter *parameter)
{
    return block_rows(parameter) * parameter->columns;
}

struct operand parameter_operand(const struct parameter *parameter, int64_t first, int64_t rows)
{
    struct operand operand = {.stored = matrix_of(NULL, rows, parameter->columns),
                              .transposed = true,
                              .follows_relu = parameter->spec.follows_relu,
                              .format = parameter->format,
                              .panels = packed_row(parameter, first),
                              .scales = scale_of(parameter, first),
                              .panel_stride = depth_of(parameter) * kernels->panel};
    if (lies_by_input(parameter)) {
        operand.panels = parameter->words + first / 4;
        operand.panel_stride = kernels->panel / 4;
        operand.input_stride = padded_rows(parameter) / 4;
    }
    return operand;
}

struct matrix parameter_columns(struct worker *worker, const struct parameter *parameter,
                                int64_t first, int64_t count)
{
    struct matrix columns = scratch_lined(worker, parameter->rows, count);
    int64_t edges[] = {0, parameter->spec.split, parameter->rows};
    for (int i = 0; i < 2; i++) {
        int64_t rows = edges[i + 1] - edges[i];
        unpack_into(worker, slice_rows(columns, edges[i], rows),
                    operand_slice_rows(parameter_operand(parameter, edges[i], rows), first, count));
    }
    return columns;
}

void parameter_copy(struct parameter *to, const struct parameter *from, float *buffer)
{
    bool is_same = to->format == from->format; /* Rounding again could move a scale. */
    struct matrix block;
    for (int64_t first = 0; first < to->rows; first += block.rows) {
        block = parameter_block(to, first, buffer);
        struct matrix words = slice_columns(block, 0, words_in(to->format, block.columns));
        (is_same ? parameter_read_words : parameter_read)(from, first, is_same ? words : block);
        (is_same ? parameter_write_words : parameter_write)(to, first, is_same ? words : block);
        if (is_same && to->scales)
            floats_copy(scale_of(to, first), scale_of(from, first), block.rows);
    }
}
