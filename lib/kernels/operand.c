#include "kernels/operand.h"

#include "core/arithmetic.h"
#include "core/pool.h"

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
    x.panels = x.panels ? x.panels + first * kernels->panel : NULL;
    return x;
}

struct operand operand_slice_columns(struct operand x, int64_t first, int64_t count)
{
    x.stored = part_of(x.stored, x.transposed, first, count);
    x.panels = x.panels ? x.panels + first / kernels->panel * x.panel_stride : NULL;
    return x;
}

int64_t packed_size(int64_t rows, int64_t columns)
{
    return times(rows, round_up(columns, kernels->panel));
}

struct operand pack_into(const struct worker *worker, float *panels, struct operand b)
{
    if (always_blas(worker))
        return b;
    (b.transposed ? kernels->pack_transposed : kernels->pack)(panels, b.stored);
    b.format = &kernels->float32;
    b.panels = panels;
    b.panel_stride = operand_rows(b) * kernels->panel;
    return b;
}

static void pack_panels(struct worker *worker, void *job, int64_t first, int64_t end)
{
    const struct operand *b = job;
    int64_t column = first * kernels->panel;
    struct operand part = operand_slice_columns(
        *b, column, lesser(end * kernels->panel, operand_columns(*b)) - column);
    (void)pack_into(worker, (float *)part.panels, part);
}

struct operand pack_operand(struct worker *worker, struct operand b)
{
    if (b.panels || always_blas(worker))
        return b;
    b.format = &kernels->float32;
    b.panels = scratch(worker, packed_size(operand_rows(b), operand_columns(b)), sizeof(float));
    b.panel_stride = operand_rows(b) * kernels->panel;
    parallel_rows(worker, divide_up(operand_columns(b), kernels->panel),
                  b.panel_stride * ELEMENT_COST, pack_panels, &b);
    return b;
}

static void unpack_panels(struct worker *worker, void *job, int64_t first, int64_t end)
{
    const struct operand *b = job;
    int64_t column = first * kernels->panel;
    struct operand part = operand_slice_columns(
        *b, column, lesser(end * kernels->panel, operand_columns(*b)) - column);
    (void)worker;
    kernels->unpack_transposed(part.stored, part.panels, part.panel_stride);
}

void unpack_into(struct worker *worker, struct matrix to, struct operand b)
{
    b.stored = to;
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
