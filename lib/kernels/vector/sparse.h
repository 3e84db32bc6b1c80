/* The walk of a product whose left factor is mostly zeros, as a ReLU leaves it. A row reads only
 * the weights that it needs, several panels at a time, which the next rows then find in the cache.
 */
#ifndef ATTN_VECTOR_SPARSE_H
#define ATTN_VECTOR_SPARSE_H

#include "kernels/vector/vector.h"

enum {
    SPARSE_VECTORS = 8
};

/* One row against `vectors` vectors of columns. */
struct sparse_tile {
    const float *a, *b, *start, *scales;
    float *c;
    const int32_t *places, *end;
    int64_t b_panel, depth;
    int64_t columns; /* From the tile's first to the product's last. */
};

typedef void sparse_function(const struct sparse_tile *t, int vectors);

/* Vector v of the weights at a word of depth. */
static inline vector sparse_weights(const struct sparse_tile *t, int64_t word, int64_t v)
{
    return load_all(t->b + v / PANEL_VECTORS * t->b_panel + word * PANEL +
                    v % PANEL_VECTORS * LANES);
}

TEMPLATE vector sparse_start(const struct sparse_tile *t, int64_t v)
{
    int64_t left = t->columns - v * LANES;
    return t->start && left > 0 ? load(t->start + v * LANES, left) : splat(0);
}

TEMPLATE void sparse_store(const struct sparse_tile *t, int64_t v, vector x)
{
    int64_t left = t->columns - v * LANES;
    if (left > 0)
        store(t->c + v * LANES, x, left);
}

/* Many rows need nearly all of the weights between them, in an order that the hardware cannot
 * foresee. So each fetches its share of the next panels, if they are small enough to stay. */
static inline void fetch_share(const struct product *p, const float *next, int64_t row)
{
    enum {
        MANY_ROWS = 8,
        MOST_FLOATS = 48 << 10
    };
    int64_t floats = SPARSE_VECTORS / PANEL_VECTORS * p->b_panel;
    if (p->c.rows < MANY_ROWS || floats > MOST_FLOATS)
        return;
    int64_t share = round_up(divide_up(floats, p->c.rows), LINE_FLOATS);
    for (int64_t i = row * share; i < (row + 1) * share; i += LINE_FLOATS)
        __builtin_prefetch(next + i, 0, 2);
}

TEMPLATE void walk_sparse(const struct product *p, sparse_function *const tile)
{
    for (int64_t column = 0, width; column < p->c.columns; column += width) {
        bool is_wide = p->c.columns - column >= (int64_t)SPARSE_VECTORS * LANES;
        width = is_wide ? SPARSE_VECTORS * LANES : PANEL;
        for (int64_t i = 0; i < p->c.rows; i++) {
            const int32_t *list = p->places + i * p->places_row;
            struct sparse_tile t = {.a = p->a + i * p->a_row,
                                    .b = p->b + column / PANEL * p->b_panel,
                                    .start =
                                        p->start ? p->start + i * p->start_stride + column : NULL,
                                    .scales = p->scales ? p->scales + column : NULL,
                                    .c = row_of(p->c, i) + column,
                                    .places = list + 1,
                                    .end = list + 1 + list[0],
                                    .b_panel = p->b_panel,
                                    .depth = p->depth,
                                    .columns = p->c.columns - column};
            fetch_share(p, t.b + width / PANEL * p->b_panel, i);
            if (is_wide)
                tile(&t, SPARSE_VECTORS);
            else
                tile(&t, PANEL_VECTORS);
        }
    }
}

/* A tile whose inputs are floats. `weights` gives vector v of the weights of the input at a place.
 */
TEMPLATE void sum_sparse_floats(const struct sparse_tile *t, const int vectors,
                                vector (*const weights)(const struct sparse_tile *, int64_t,
                                                        int64_t))
{
    vector sums[SPARSE_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        sums[v] = sparse_start(t, v);
    for (const int32_t *place = t->places; place < t->end; place++) {
        vector factor = splat(t->a[*place]);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v] = multiply_add(factor, weights(t, *place, v), sums[v]);
    }
    UNROLL
    for (int v = 0; v < vectors; v++)
        sparse_store(t, v, sums[v]);
}

#endif
