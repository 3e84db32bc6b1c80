#include "kernels/operand.h"

#include "core/arithmetic.h"
#include "core/pool.h"
#include "kernels/rounding.h"

enum {
    TURNED_ROWS = 64 /* Of a transposed left factor, prepared together. */
};

/* Unlike slice_rows() and slice_columns(), this also cuts a shape that has no data. */
static struct matrix part_of(struct matrix m, bool of_rows, int64_t first, int64_t count)
{
    *(of_rows ? &m.rows : &m.columns) = count;
    m.data = m.data ? m.data + first * (of_rows ? m.stride : 1) : NULL;
    return m;
}

struct operand operand_slice_rows(struct operand x, int64_t first, int64_t count)
{
    x.stored = part_of(x.stored, !x.transposed, first, count);
    if (x.panels) {
        int64_t word = (x.skipped + first) >> x.format->group_bits;
        x.panels += word * (x.input_stride ? 4 * x.input_stride : kernels->panel);
        x.skipped += (int32_t)(first - (word << x.format->group_bits));
    }
    return x;
}

struct operand operand_slice_columns(struct operand x, int64_t first, int64_t count)
{
    x.stored = part_of(x.stored, x.transposed, first, count);
    x.panels = x.panels ? x.panels + first / kernels->panel * x.panel_stride : NULL;
    x.scales = x.scales ? x.scales + first : NULL;
    return x;
}

struct operand operand_slice_panels(struct operand x, int64_t first, int64_t end)
{
    int64_t column = first * kernels->panel;
    return operand_slice_columns(x, column,
                                 lesser(end * kernels->panel, operand_columns(x)) - column);
}

void flip_words(const struct weight_format *format, struct matrix words)
{
    for (int64_t i = 0; format->flips && i < words.rows; i++)
        kernels->flip(row_of(words, i), format->flips, words.columns);
}

void move_by_input(struct operand weights, int64_t first, struct matrix words, bool writes)
{
    int64_t stride = weights.input_stride * (int64_t)sizeof(float);
    for (int64_t k = 0; k < words.columns; k++) {
        char *own = (char *)weights.panels + 4 * k * stride + first;
        for (int64_t i = 0; i < words.rows; i++, own++) {
            char word[sizeof(float)];
            if (writes) {
                memcpy(word, row_of(words, i) + k, sizeof word);
                for (int j = 0; j < 4; j++)
                    own[j * stride] = word[j];
            } else {
                for (int j = 0; j < 4; j++)
                    word[j] = own[j * stride];
                memcpy(row_of(words, i) + k, word, sizeof word);
            }
        }
    }
}

int64_t packed_size(int64_t rows, int64_t columns)
{
    return times(rows, round_up(columns, kernels->panel));
}

int64_t packed_words(const struct weight_format *format, int64_t rows, int64_t columns)
{
    return packed_size(words_in(format, rows) + format->has_scales, columns);
}

struct operand packed_operand(const struct weight_format *format, const float *words, int64_t rows,
                              int64_t columns)
{
    int64_t depth = words_in(format, rows);
    return (struct operand){.stored = matrix_of(NULL, columns, rows),
                            .transposed = true,
                            .format = format,
                            .panels = words,
                            .panel_stride = depth * kernels->panel,
                            .scales =
                                format->has_scales ? words + packed_size(depth, columns) : NULL};
}

void fill_packed(struct worker *worker, struct operand to, struct operand from)
{
    if (!is_narrow(to)) {
        (from.transposed ? kernels->pack_transposed : kernels->pack)((float *)to.panels,
                                                                     from.stored);
        return;
    }
    size_t mark = scratch_mark(worker);
    struct matrix room = scratch_lined(worker, operand_columns(to), operand_rows(to));
    if (!from.transposed)
        kernels->copy_transposed(room, from.stored);
    for (int64_t i = 0; i < room.rows; i++) {
        float scale = to.format->encode(
            row_of(room, i), row_of(from.transposed ? from.stored : room, i), room.columns);
        if (to.scales)
            ((float *)to.scales)[i] = scale;
    }
    struct matrix words = slice_columns(room, 0, words_in(to.format, room.columns));
    flip_words(to.format, words);
    kernels->pack_transposed((float *)to.panels, words);
    scratch_rewind(worker, mark);
}

struct operand pack_into(const struct worker *worker, float *panels, struct operand b)
{
    if (always_blas(worker))
        return b;
    (b.transposed ? kernels->pack_transposed : kernels->pack)(panels, b.stored);
    b.format = FLOAT32_FORMAT;
    b.panels = panels;
    b.panel_stride = operand_rows(b) * kernels->panel;
    return b;
}

static void pack_panels(struct worker *worker, void *job, int64_t first, int64_t end)
{
    const struct operand *b = job;
    struct operand part = operand_slice_panels(*b, first, end);
    (void)pack_into(worker, (float *)part.panels, part);
}

struct operand pack_operand(struct worker *worker, struct operand b,
                            const struct rounding *rounding)
{
    if (b.panels || always_blas(worker))
        return b;
    if (rounding)
        return round_operand(worker, b, rounding);
    b.format = FLOAT32_FORMAT;
    b.panels = scratch(worker, packed_size(operand_rows(b), operand_columns(b)), sizeof(float));
    b.panel_stride = operand_rows(b) * kernels->panel;
    parallel_rows(worker, divide_up(operand_columns(b), kernels->panel),
                  b.panel_stride * ELEMENT_COST, pack_panels, &b);
    return b;
}

struct prepare_job {
    struct operand a, b;
    struct matrix prepared;
};

/* Where the weights' slice starts inside a word, zeros meet the elements before it. */
static void prepare_some(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct prepare_job *job = context;
    int64_t skipped = job->b.skipped;
    int64_t depth = operand_columns(job->a);
    float *shifted = skipped ? scratch_zeros(worker, 1, skipped + depth).data : NULL;
    struct matrix turned =
        job->a.transposed ? scratch_lined(worker, TURNED_ROWS, depth) : NO_MATRIX;
    for (; first < end; first += TURNED_ROWS) {
        int64_t count = lesser(TURNED_ROWS, end - first);
        struct matrix rows = operand_slice_rows(job->a, first, count).stored;
        if (turned.data) {
            kernels->copy_transposed(turned, rows);
            rows = turned;
        }
        for (int64_t i = 0; i < count; i++) {
            if (shifted)
                floats_copy(shifted + skipped, row_of(rows, i), depth);
            job->b.format->prepare(row_of(job->prepared, first + i),
                                   shifted ? shifted : row_of(rows, i), skipped + depth);
        }
    }
}

struct matrix prepare_rows(struct worker *worker, struct operand a, struct operand b)
{
    int64_t words = b.format->prepared_words(words_in(b.format, b.skipped + operand_columns(a)));
    struct prepare_job job = {a, b, scratch_lined(worker, operand_rows(a), words)};
    parallel_rows(worker, operand_rows(a), operand_columns(a) * ELEMENT_COST, prepare_some, &job);
    return job.prepared;
}

static void unpack_panels(struct worker *worker, void *job, int64_t first, int64_t end)
{
    const struct operand *b = job;
    struct operand part = operand_slice_panels(*b, first, end);
    (void)worker;
    struct matrix rows = part.stored;
    struct matrix words = slice_columns(rows, 0, words_in(b->format, b->skipped + rows.columns));
    if (part.panels && part.input_stride) {
        move_by_input(part, 0, words, false);
    } else {
        kernels->unpack_transposed(words, part.panels, part.panel_stride);
        flip_words(b->format, words);
    }
    for (int64_t i = 0; b->format->decode && i < rows.rows; i++)
        b->format->decode(row_of(rows, i),
                          (char *)row_of(rows, i) + (4 * b->skipped >> b->format->group_bits),
                          rows.columns, part.scales ? part.scales[i] : 1);
}

void unpack_into(struct worker *worker, struct matrix to, struct operand b)
{
    b.stored = to;
    if (to.columns == 0)
        return;
    parallel_rows(worker, divide_up(to.rows, kernels->panel),
                  to.columns * kernels->panel * ELEMENT_COST, unpack_panels, &b);
}

struct operand unpack_operand(struct worker *worker, struct operand b)
{
    if (b.stored.data || !b.panels)
        return b;
    struct matrix rows = scratch_lined(worker, operand_columns(b), operand_rows(b));
    unpack_into(worker, rows, b);
    return transposed(rows);
}
