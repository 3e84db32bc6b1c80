/* What the products on bfloat16 and int8 weights share: the walk over tiles, and a tile's edges.
 * A tile is a few rows of one panel, through the whole depth. */
#ifndef ATTN_VECTOR_NARROW_H
#define ATTN_VECTOR_NARROW_H

#include "kernels/vector/vector.h"

enum {
    MOST_ROWS = 6,
    PANEL_LINES = (PANEL + LINE_FLOATS - 1) / LINE_FLOATS,
    /* Whether a word's first element is in its low bits. */
    FIRST_IS_LOW = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
};

struct narrow_tile {
    const float *a, *b, *start, *scales;
    float *c;
    int64_t start_stride;
    int64_t columns; /* From the tile's first to the product's last. */
    /* The tiles of a panel fetch the next between them, `ahead_step` bytes for each word of depth.
     */
    const char *ahead;
    int64_t ahead_step;
};

typedef void narrow_function(const struct product *p, const struct narrow_tile *t);

/* Defines `name`_tiles: the template `name` for each height up to `most`. */
#define NARROW_TILE(name, rows, most)                                                              \
    static void name##_##rows(const struct product *p, const struct narrow_tile *t)                \
    {                                                                                              \
        if ((rows) <= (most))                                                                      \
            name(p, t, rows);                                                                      \
    }
/* clang-format off */
#define NARROW_TILES(name, most)                                                                   \
    NARROW_TILE(name, 1, most) NARROW_TILE(name, 2, most) NARROW_TILE(name, 3, most)               \
    NARROW_TILE(name, 4, most) NARROW_TILE(name, 5, most) NARROW_TILE(name, 6, most)               \
    static narrow_function *const name##_tiles[MOST_ROWS] =                                        \
        {name##_1, name##_2, name##_3, name##_4, name##_5, name##_6}
/* clang-format on */

TEMPLATE void fetch_ahead(const char **ahead, int64_t step)
{
    UNROLL
    for (int line = 0; line < PANEL_LINES; line++, *ahead += step / PANEL_LINES)
        __builtin_prefetch(*ahead, 0, 2);
}

/* Vector v of row i of the tile, in `from` or in c. A panel is padded, but c is not. */
TEMPLATE vector tile_load(const struct narrow_tile *t, const float *from, int64_t stride, int64_t i,
                          int64_t v)
{
    int64_t left = t->columns - v * LANES;
    return from && left > 0 ? load(from + i * stride + v * LANES, left) : splat(0);
}

TEMPLATE void tile_store(const struct product *p, const struct narrow_tile *t, int64_t i, int64_t v,
                         vector x)
{
    int64_t left = t->columns - v * LANES;
    if (left > 0)
        store(t->c + i * p->c.stride + v * LANES, x, left);
}

TEMPLATE void multiply_narrow(const struct product *p, narrow_function *const *by_height,
                              const int most_rows)
{
    int64_t tiles = divide_up(p->c.rows, most_rows);
    int64_t low = p->c.rows / tiles; /* Rows are shared out evenly, as a low tile is slow. */
    int64_t higher = p->c.rows % tiles;
    struct narrow_tile t = {.start_stride = p->start_stride,
                            .ahead_step = divide_up(PANEL * sizeof(float), tiles * PANEL_LINES) *
                                          PANEL_LINES};
    for (int64_t column = 0; column < p->c.columns; column += PANEL) {
        t.b = p->b + column / PANEL * p->b_panel;
        t.scales = p->scales ? p->scales + column : NULL;
        t.columns = p->c.columns - column;
        t.ahead = (const char *)(t.b + p->b_panel);
        for (int64_t tile = 0, row = 0; tile < tiles; tile++) {
            int64_t height = low + (tile < higher);
            ASSUME(height >= 1 && height <= most_rows);
            t.a = p->a + row * p->a_row;
            t.c = row_of(p->c, row) + column;
            t.start = p->start ? p->start + row * p->start_stride + column : NULL;
            for (int64_t i = 0; i < height; i++)
                __builtin_prefetch(t.c + i * p->c.stride, 1, 2);
            by_height[height - 1](p, &t);
            t.ahead += t.ahead_step * p->depth;
            row += height;
        }
    }
}

/* A load that the compiler will not merge with an earlier one: a tile has no register to spare. */
static inline vector load_again(const float *from)
{
    return *(const volatile unaligned_vector *)from;
}

/* A word of a prepared row, in every lane. */
static inline lane_mask splat_word(const float *word)
{
    int32_t bits;
    memcpy(&bits, word, sizeof bits);
    return (lane_mask){0} + bits;
}

/* Copies up to a vector's worth of narrow elements. */
TEMPLATE void copy_some(void *to, const void *from, int64_t bytes, const size_t most)
{
    if (__builtin_expect(bytes >= (int64_t)most, 1))
        memcpy(to, from, most);
    else if (bytes > 0)
        memcpy(to, from, (size_t)bytes);
}

#endif
