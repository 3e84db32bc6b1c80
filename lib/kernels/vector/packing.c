/* Packing lays a matrix out in the order that a product reads it: panel by panel, row by row. */
#include "kernels/vector/vector.h"

static void pack(float *panels, struct matrix b)
{
    for (int64_t k = 0; k < b.rows; k++) {
        const float *from = row_of(b, k);
        float *to = panels + k * PANEL;
        for (int64_t column = 0; column < b.columns; column += PANEL, to += b.rows * PANEL) {
            UNROLL
            for (int64_t j = 0; j < PANEL; j += LANES) {
                int64_t left = b.columns - column - j;
                if (left > 0)
                    store_all(to + j, load(from + column + j, left));
            }
        }
    }
}

#ifndef HAVE_TRANSPOSE
/* Interleaving the two halves log2(LANES) times transposes a square. */
TEMPLATE void transpose(vector square[LANES])
{
    UNROLL
    for (int pass = 1; pass < LANES; pass *= 2) {
        vector next[LANES];
        UNROLL
        for (int64_t i = 0; i < LANES / 2; i++)
            interleave(square[i], square[i + LANES / 2], &next[2 * i], &next[2 * i + 1]);
        UNROLL
        for (int i = 0; i < LANES; i++)
            square[i] = next[i];
    }
}
#endif

TEMPLATE void pack_square(float *to, int64_t to_stride, const float *from, int64_t stride,
                          int64_t rows, int64_t left)
{
    vector square[LANES];
    UNROLL
    for (int64_t i = 0; i < LANES; i++)
        square[i] = i < rows ? load(from + i * stride, left) : splat(0);
    transpose(square);
    UNROLL
    for (int64_t i = 0; i < LANES; i++) {
        if (i < left)
            store_all(to + i * to_stride, square[i]);
    }
}

/* Turns up to LANES rows, from `first`, into as many columns; missing rows give zeros. */
TEMPLATE void turn_rows(float *to, int64_t to_stride, struct matrix m, int64_t first)
{
    int64_t rows = m.rows - first;
    const float *from = row_of(m, first);
    FOR_EACH_VECTOR (k, left, m.columns) {
        if (rows >= LANES && left >= LANES)
            pack_square(to + k * to_stride, to_stride, from + k, m.stride, LANES, LANES);
        else
            pack_square(to + k * to_stride, to_stride, from + k, m.stride, rows, left);
    }
}

static void pack_transposed(float *panels, struct matrix b_transposed)
{
    for (int64_t column = 0; column < b_transposed.rows; column += LANES)
        turn_rows(panels + column / PANEL * PANEL * b_transposed.columns + column % PANEL, PANEL,
                  b_transposed, column);
}

/* Turns LANES columns of a panel into `rows` rows, of which `left` elements remain. */
TEMPLATE void unpack_square(float *to, int64_t to_stride, const float *from, int64_t rows,
                            int64_t left)
{
    vector square[LANES];
    UNROLL
    for (int64_t i = 0; i < LANES; i++)
        square[i] = i < left ? load_all(from + i * PANEL) : splat(0);
    transpose(square);
    UNROLL
    for (int64_t i = 0; i < LANES; i++) {
        if (i < rows)
            store(to + i * to_stride, square[i], left);
    }
}

static void unpack_transposed(struct matrix b_transposed, const float *panels, int64_t panel_stride)
{
    FOR_EACH_VECTOR (row, rows, b_transposed.rows) {
        float *to = row_of(b_transposed, row);
        const float *from = panels + row / PANEL * panel_stride + row % PANEL;
        FOR_EACH_VECTOR (k, left, b_transposed.columns) {
            if (rows >= LANES && left >= LANES)
                unpack_square(to + k, b_transposed.stride, from + k * PANEL, LANES, LANES);
            else
                unpack_square(to + k, b_transposed.stride, from + k * PANEL, rows, left);
        }
    }
}

static void copy_transposed(struct matrix to, struct matrix from)
{
    for (int64_t row = 0; row < from.rows; row += LANES)
        turn_rows(to.data + row, to.stride, from, row);
}

static void flip(float *words, uint32_t bits, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n)
        store(words + i, (vector)((lane_bits)load(words + i, left) ^ bits), left);
}

void PER_ISA(install_packing)(struct kernels *table)
{
    table->flip = flip;
    table->pack = pack;
    table->copy_transposed = copy_transposed;
    table->pack_transposed = pack_transposed;
    table->unpack_transposed = unpack_transposed;
}
