/* Matrix products on one core. A tile of c stays in registers while a's elements are broadcast
 * against rows of b, so a needs no packing and may have any strides. */
#include "core/heap.h"
#include "kernels/vector/sparse.h"

enum {
    TILE_ROWS = 6,
    /* A product of one or two rows has too few sums to hide their latency, so its tiles span
     * several panels. */
    WIDE_VECTORS = 8,
    /* A panel this deep stays in the nearest cache that holds it while all the rows pass by. */
    DEPTH_BLOCK = 384,
};

/* A tile's operands; the strides are the product's. */
struct tile {
    const float *a, *b, *start, *factors;
    float *c;
    int64_t start_stride, depth;
    int64_t last_lanes; /* Of the last vector. */
    const float *ahead; /* Prefetched from here on, by `ahead_step` every other step of depth. */
    int64_t ahead_step;
};

/* One step of depth: sums += a's column times b's row. */
TEMPLATE void accumulate(vector sums[TILE_ROWS][WIDE_VECTORS], const float *a, int64_t a_row,
                         const float *b, int64_t b_panel, const int rows, const int vectors,
                         int64_t last_lanes)
{
    vector row[WIDE_VECTORS];
    UNROLL
    for (int64_t v = 0; v < vectors; v++)
        row[v] = load(b + v / PANEL_VECTORS * b_panel + v % PANEL_VECTORS * LANES,
                      v + 1 < vectors ? LANES : last_lanes);
    UNROLL
    for (int64_t i = 0; i < rows; i++) {
        vector factor = splat(a[i * a_row]);
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            add_product(&sums[i][v], factor, row[v]);
    }
}

TEMPLATE void multiply_tile(const struct product *p, const struct tile *t, const int rows,
                            const int vectors, const bool partial)
{
    vector sums[TILE_ROWS][WIDE_VECTORS];
    const int64_t last = partial ? t->last_lanes & (LANES - 1) : LANES;
    UNROLL
    for (int64_t i = 0; i < rows; i++) {
        UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            sums[i][v] = t->start ? load(t->start + i * t->start_stride + v * LANES,
                                         v + 1 < vectors ? LANES : last)
                                  : splat(0);
        }
    }

    const int64_t a_row = p->a_row;
    const int64_t a_step = p->a_step;
    const int64_t b_step = p->b_step;
    const float *a = t->a;
    const float *b = t->b;
    const float *ahead = t->ahead;
    int64_t k = t->depth;
    /* Whole tiles are where the time goes, and two steps a turn spare the instruction decoder. A
     * low tile may be all of its product, and then has to fetch as fast as it reads. */
    const int64_t lines = rows < TILE_ROWS ? 2 * PANEL / LINE_FLOATS : 1;
    const int64_t spacing = t->ahead_step / lines;
    for (; rows > 2 && vectors == PANEL_VECTORS && !partial && k >= 2; k -= 2) {
        UNROLL
        for (int64_t line = 0; line < lines; line++, ahead += spacing)
            __builtin_prefetch(ahead, 0, 2);
        UNROLL
        for (int step = 0; step < 2; step++, a += a_step, b += b_step)
            accumulate(sums, a, a_row, b, p->b_panel, rows, vectors, LANES);
    }
    for (; k > 0; k--, a += a_step, b += b_step)
        accumulate(sums, a, a_row, b, p->b_panel, rows, vectors, last);

    if (t->factors) {
        UNROLL
        for (int64_t i = 0; i < rows; i++) {
            UNROLL
            for (int64_t v = 0; v < vectors; v++)
                sums[i][v] *= t->factors[i];
        }
    }
    float *c = t->c;
    const int64_t c_stride = p->c.stride;
    UNROLL
    for (int64_t i = 0; i < rows; i++) {
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            store(c + i * c_stride + v * LANES, sums[i][v], v + 1 < vectors ? LANES : last);
    }
}

typedef void tile_function(const struct product *p, const struct tile *t);

#define DEFINE_TILE(rows, vectors, partial)                                                        \
    static void tile_##rows##_##vectors##_##partial(const struct product *p, const struct tile *t) \
    {                                                                                              \
        multiply_tile(p, t, rows, vectors, partial);                                               \
    }
#define NAME_TILE(rows, vectors, partial)                                                          \
    [partial][(vectors)-1][(rows)-1] = tile_##rows##_##vectors##_##partial,

/* clang-format off */
#define EACH_HEIGHT(X, v, p) X(1, v, p) X(2, v, p) X(3, v, p) X(4, v, p) X(5, v, p) X(6, v, p)
#define EACH_ENDING(X, v) EACH_HEIGHT(X, v, 0) EACH_HEIGHT(X, v, 1)
#if LANES == 16
#define EACH_TILE(X) EACH_ENDING(X, 1) EACH_ENDING(X, 2) EACH_ENDING(X, 3) EACH_ENDING(X, 4)
#else
#define EACH_TILE(X) EACH_ENDING(X, 1) EACH_ENDING(X, 2)
#endif
EACH_TILE(DEFINE_TILE)
static tile_function *const tiles[2][PANEL_VECTORS][TILE_ROWS] = {EACH_TILE(NAME_TILE)};
/* clang-format on */

/* The n-th of `count` pieces, in the product's order. */
static inline int64_t in_order(const struct product *p, int64_t n, int64_t count)
{
    return p->descending ? count - 1 - n : n;
}

/* Gives tiles of so much depth the next stretch of what is wanted: at most `step` floats for every
 * two of depth. */
static inline void assign_prefetch(struct tile *t, struct wanted *wanted, int64_t step,
                                   int64_t depth)
{
    t->ahead = t->b;
    t->ahead_step = 0;
    if (!wanted || wanted->count == 0)
        return;
    struct span *span = &wanted->spans[wanted->count - 1];
    int64_t left = span->rest.columns - span->done;
    while (step > 1 && depth / 4 * step >= left + LINE_FLOATS)
        step /= 2;
    t->ahead = span->rest.data + span->done;
    t->ahead_step = step;
    span->done += depth / 2 * step;
    if (span->done < span->rest.columns)
        return;
    span->done = 0;
    if (--span->rest.rows > 0)
        span->rest.data += span->rest.stride;
    else
        wanted->count--;
}

/* Multiplies as many columns as wide tiles cover, and returns their number. */
TEMPLATE int64_t multiply_wide(const struct product *p, const int rows, const int vectors)
{
    const int64_t width = (int64_t)vectors * LANES;
    int64_t count = p->c.columns / width;
    for (int64_t n = 0; n < count; n++) {
        int64_t column = in_order(p, n, count) * width;
        struct tile t = {.a = p->a,
                         .b = p->b + column / PANEL * p->b_panel,
                         .start = p->start ? p->start + column : NULL,
                         .factors = p->factors,
                         .c = p->c.data + column,
                         .start_stride = p->start_stride,
                         .depth = p->depth,
                         .ahead = p->a};
        multiply_tile(p, &t, rows, vectors, false);
    }
    return count * width;
}

/* Whole tiles, one below the other: a shallow one is over as soon as it has been set up. Returns
 * their rows, and leaves the last to be shared out. */
__attribute__((noinline)) static int64_t multiply_stack(const struct product *p, struct tile t)
{
    int64_t count = p->c.rows / TILE_ROWS - (p->c.rows % TILE_ROWS ? 2 : 0);
    assign_prefetch(&t, p->wanted, LINE_FLOATS, count * t.depth);
    for (int64_t i = 0; i < count; i++) {
        multiply_tile(p, &t, TILE_ROWS, PANEL_VECTORS, false);
        t.a += TILE_ROWS * p->a_row;
        t.c += TILE_ROWS * p->c.stride;
        t.start = t.start ? t.start + TILE_ROWS * t.start_stride : NULL;
        t.factors = t.factors ? t.factors + TILE_ROWS : NULL;
        t.ahead += t.depth / 2 * t.ahead_step;
    }
    return count * TILE_ROWS;
}

/* One block of one panel, against every row of a. */
static void multiply_panel(const struct product *p, int64_t column, int64_t k, int64_t depth,
                           struct wanted *next_block)
{
    int64_t width = lesser(PANEL, p->c.columns - column);
    tile_function *const *by_height = tiles[width % LANES != 0][divide_up(width, LANES) - 1];
    const float *start = k > 0 ? p->c.data : p->start;
    struct tile t = {.b = p->b + column / PANEL * p->b_panel + k * p->b_step,
                     .start_stride = k > 0 ? p->c.stride : p->start_stride,
                     .depth = depth,
                     .last_lanes = width % LANES};
    int64_t row = 0;
    if (!p->b_is_cold && width == PANEL && p->c.rows >= 3L * TILE_ROWS) {
        t.a = p->a + k * p->a_step;
        t.c = p->c.data + column;
        t.start = start ? start + column : NULL;
        t.factors = k + depth == p->depth ? p->factors : NULL;
        row = multiply_stack(p, t);
    }
    for (int64_t height; row < p->c.rows; row += height) {
        /* The last rows are shared out evenly: a tile of one or two runs at a fraction of the
         * speed. */
        int64_t left = p->c.rows - row;
        height = left > 3L * TILE_ROWS   ? TILE_ROWS
                 : left > 2L * TILE_ROWS ? divide_up(left, 3)
                 : left > TILE_ROWS      ? divide_up(left, 2)
                                         : left;
        t.a = p->a + row * p->a_row + k * p->a_step;
        t.c = row_of(p->c, row) + column;
        t.start = start ? start + row * t.start_stride + column : NULL;
        t.factors = p->factors && k + depth == p->depth ? p->factors + row : NULL;
        assign_prefetch(&t, next_block->count ? next_block : p->wanted,
                        p->c.rows < TILE_ROWS ? 2 * PANEL : LINE_FLOATS, depth);
        /* The tile below is wanted as soon as it starts, or after the last, the next panel's first.
         */
        const float *next = height < left ? t.c + height * p->c.stride : p->c.data + column + width;
        for (int64_t i = 0; p->b_is_cold && i < lesser(TILE_ROWS, p->c.rows); i++) {
            for (int64_t j = 0; j < width; j += LINE_FLOATS)
                __builtin_prefetch(next + i * p->c.stride + j, 1, 2);
        }
        by_height[height - 1](p, &t);
    }
}

static void multiply(const struct product *p)
{
    int64_t first = 0;
    if (p->c.rows == 1)
        first = multiply_wide(p, 1, WIDE_VECTORS);
    else if (p->c.rows == 2)
        first = multiply_wide(p, 2, 2 * PANEL_VECTORS);

    bool reuses_b = p->c.rows > TILE_ROWS;
    int64_t panels = divide_up(p->c.columns - first, PANEL);
    int64_t blocks = reuses_b ? greater(divide_up(p->depth, DEPTH_BLOCK), 1) : 1;
    int64_t block = blocks > 1 ? divide_up(p->depth, blocks) : p->depth;
    for (int64_t k = 0; blocks > 0; blocks--, k += block) {
        for (int64_t n = 0; n < panels; n++) {
            struct wanted next_block;
            int64_t next_k = n + 1 < panels ? k : k + block;
            next_block.count = p->b_is_cold && reuses_b && next_k < p->depth;
            if (next_block.count) {
                const float *panel =
                    p->b + in_order(p, n + 1 < panels ? n + 1 : 0, panels) * p->b_panel;
                next_block.spans[0] =
                    (struct span){.rest = matrix_of((float *)panel + next_k * PANEL, 1,
                                                    lesser(block, p->depth - next_k) * PANEL)};
            }
            multiply_panel(p, first + in_order(p, n, panels) * PANEL, k,
                           lesser(block, p->depth - k), &next_block);
        }
    }
}

static inline void sparse_row(const struct sparse_tile *t, const int vectors)
{
    sum_sparse_floats(t, vectors, sparse_weights);
}

FLATTEN static void multiply_sparse(const struct product *p)
{
    walk_sparse(p, sparse_row);
}

enum {
    DOT_ROWS = LANES == 16 ? 4 : 2,
    DOT_LOOKAHEAD = 8
};

/* c(i, j) for `rows` rows of a and up to four rows of b, from `first`. */
TEMPLATE void dot_tile(struct matrix c, struct matrix a, struct matrix b, int64_t first,
                       const int rows)
{
    vector sums[DOT_ROWS][4] = {{{0}}};
    const float *b_rows[4];
    int64_t ahead = first + 4 + DOT_LOOKAHEAD <= b.rows ? DOT_LOOKAHEAD * b.stride : 0;
    UNROLL
    for (int j = 0; j < 4; j++)
        b_rows[j] = row_of(b, lesser(first + j, b.rows - 1));
    FOR_EACH_VECTOR (k, left, a.columns) {
        UNROLL
        for (int j = 0; j < 4; j++) {
            vector x = load(b_rows[j] + k, left);
            __builtin_prefetch(b_rows[j] + k + ahead, 0, 2);
            UNROLL
            for (int i = 0; i < rows; i++)
                sums[i][j] = multiply_add(load(row_of(a, i) + k, left), x, sums[i][j]);
        }
    }
    UNROLL
    for (int i = 0; i < rows; i++)
        store_quad(row_of(c, i) + first, sums_of(sums[i]), b.rows - first);
}

static void dots(struct matrix c, struct matrix a, struct matrix b)
{
    for (int64_t first = 0; first < b.rows; first += 4) {
        int64_t i = 0;
        for (; i + DOT_ROWS <= a.rows; i += DOT_ROWS)
            dot_tile(slice_rows(c, i, DOT_ROWS), slice_rows(a, i, DOT_ROWS), b, first, DOT_ROWS);
        for (; i < a.rows; i++)
            dot_tile(slice_rows(c, i, 1), slice_rows(a, i, 1), b, first, 1);
    }
}

void PER_ISA(install_products)(struct kernels *table)
{
    table->formats[ATTN_PRECISION_FLOAT32] =
        (struct weight_format){.type = ATTN_FLOAT32,
                               .multiply = multiply,
                               .multiply_sparse = multiply_sparse,
                               .input_words = 1};
    table->dots = dots;
}
