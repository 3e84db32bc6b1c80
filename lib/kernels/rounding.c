#include "kernels/rounding.h"

#include "core/arithmetic.h"
#include "core/pool.h"

static int64_t rounded_stride(int64_t depth)
{
    return words_in(BFLOAT16_FORMAT, depth) * kernels->panel;
}

static void round_panels(struct worker *worker, void *job, int64_t first, int64_t end)
{
    const struct rounded_weights *w = job;
    (void)worker;
    for (int64_t i = first; i < end; i++)
        kernels->pack_bfloat16(w->rounded + i * rounded_stride(w->depth),
                               matrix_of((float *)w->panels + i * w->depth * kernels->panel,
                                         w->depth, kernels->panel));
}

void round_weights(struct worker *worker, struct rounding *rounding)
{
    for (struct rounded_weights *w = rounding->weights; w < rounding->weights + rounding->count;
         w++) {
        w->rounded = scratch(worker, w->count * rounded_stride(w->depth), sizeof(float));
        parallel_rows(worker, w->count, w->depth * kernels->panel * ELEMENT_COST, round_panels, w);
    }
}

/* A slice of weights is known by its address. */
static struct operand rounded_slice(const struct rounding *rounding, struct operand b)
{
    for (const struct rounded_weights *w = rounding->weights;
         w < rounding->weights + rounding->count; w++) {
        uintptr_t offset = ((uintptr_t)b.panels - (uintptr_t)w->panels) / sizeof(float);
        if (offset >= (uintptr_t)(w->count * w->depth * kernels->panel))
            continue;
        int64_t row = (int64_t)offset / kernels->panel;
        b.format = BFLOAT16_FORMAT;
        b.panel_stride = rounded_stride(w->depth);
        b.panels = w->rounded + row / w->depth * b.panel_stride;
        return operand_slice_rows(b, row % w->depth, operand_rows(b));
    }
    return b;
}

static struct operand with_room(struct worker *worker, struct operand b)
{
    b.format = BFLOAT16_FORMAT;
    b.panel_stride = rounded_stride(operand_rows(b));
    b.panels = scratch(worker, times(divide_up(operand_columns(b), kernels->panel), b.panel_stride),
                       sizeof(float));
    return b;
}

static void pack_panels(struct worker *worker, void *job, int64_t first, int64_t end)
{
    struct operand b = operand_slice_panels(*(const struct operand *)job, first, end);
    if (!b.transposed) {
        kernels->pack_bfloat16((float *)b.panels, b.stored);
        return;
    }
    struct matrix words =
        scratch_matrix(worker, b.stored.rows, words_in(b.format, b.stored.columns));
    for (int64_t i = 0; i < words.rows; i++)
        (void)b.format->encode(row_of(words, i), row_of(b.stored, i), b.stored.columns);
    kernels->pack_transposed((float *)b.panels, words);
}

struct operand round_operand(struct worker *worker, struct operand b,
                             const struct rounding *rounding)
{
    if (b.panels)
        return is_narrow(b) ? b : rounded_slice(rounding, b);
    b = with_room(worker, b);
    parallel_rows(worker, divide_up(operand_columns(b), kernels->panel),
                  2 * b.panel_stride * ELEMENT_COST, pack_panels, &b);
    return b;
}

struct operand pack_rounded(struct worker *worker, struct operand b)
{
    b = with_room(worker, b);
    pack_panels(worker, &b, 0, divide_up(operand_columns(b), kernels->panel));
    return b;
}
