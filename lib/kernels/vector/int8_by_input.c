/* Products of a ReLU's outputs with int8 weights that lie input by input.
 *
 * A trained ReLU leaves few inputs that are not zero, and reading their weights is most of the
 * work. In a panel, each would bring along three neighbours' weights. The inputs stay floats. */
#include "kernels/vector/int8.h"

enum {
    TILE_VECTORS = 8,
    TILE = TILE_VECTORS * LANES
};

static inline const int8_t *weights_of(const struct product *p, int32_t input, int64_t column)
{
    return (const int8_t *)(p->b + input * p->b_step) + column;
}

/* One row, against so many vectors of columns. It fetches what the next tile will read. */
TEMPLATE void sum_tile(const struct product *p, int64_t row, int64_t column, const int vectors)
{
    const float *a = p->a + row * p->a_row;
    const int32_t *list = p->places + row * p->places_row;
    bool is_last = column + TILE >= p->c.columns;
    const int32_t *next_list = is_last && row + 1 < p->c.rows ? list + p->places_row : list;
    int64_t next_column = is_last ? 0 : column + TILE;
    vector sums[TILE_VECTORS] = {{0}};
    for (int32_t i = 1; i <= list[0]; i++) {
        const int8_t *weights = weights_of(p, list[i], column);
        vector factor = splat(a[list[i]]);
        for (int line = 0; i <= next_list[0] && line < TILE; line += CACHE_LINE)
            __builtin_prefetch(weights_of(p, next_list[i], next_column + line), 0, 2);
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            sums[v] = multiply_add(factor, floats_of_bytes(weights + v * LANES), sums[v]);
    }
    UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        int64_t at = column + v * LANES;
        int64_t left = p->c.columns - at;
        vector start = p->start ? load(p->start + row * p->start_stride + at, left) : splat(0);
        store(row_of(p->c, row) + at, multiply_add(sums[v], load_all(p->scales + at), start), left);
    }
}

static void multiply_by_input(const struct product *p)
{
    ASSUME(p->scales);
    for (int64_t row = 0; row < p->c.rows; row++) {
        int64_t column = 0;
        for (; column + TILE <= p->c.columns; column += TILE)
            sum_tile(p, row, column, TILE_VECTORS);
        for (; column < p->c.columns; column += LANES)
            sum_tile(p, row, column, 1);
    }
}

void PER_ISA(install_int8_by_input)(struct kernels *table)
{
    table->multiply_by_input = multiply_by_input;
}
