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
                store_all(to + j, left > 0 ? load(from + column + j, left) : splat(0));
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

TEMPLATE void pack_square(float *to, const float *from, int64_t stride, int64_t rows, int64_t left)
{
    vector square[LANES];
    UNROLL
    for (int64_t i = 0; i < LANES; i++)
        square[i] = i < rows ? load(from + i * stride, left) : splat(0);
    transpose(square);
    UNROLL
    for (int64_t i = 0; i < LANES; i++) {
        if (i < left)
            store_all(to + i * PANEL, square[i]);
    }
}

static void pack_transposed(float *panels, struct matrix b_transposed)
{
    int64_t depth = b_transposed.columns;
    for (int64_t column = 0; column < round_up(b_transposed.rows, PANEL); column += LANES) {
        float *to = panels + column / PANEL * PANEL * depth + column % PANEL;
        int64_t rows = b_transposed.rows - column;
        const float *from = row_of(b_transposed, rows > 0 ? column : 0);
        FOR_EACH_VECTOR (k, left, depth) {
            if (rows >= LANES && left >= LANES)
                pack_square(to + k * PANEL, from + k, b_transposed.stride, LANES, LANES);
            else
                pack_square(to + k * PANEL, from + k, b_transposed.stride, rows, left);
        }
    }
}

void PER_ISA(install_packing)(struct kernels *table)
{
    table->pack = pack;
    table->pack_transposed = pack_transposed;
}
