/* Products on bfloat16 weights, which are widened as they are read. */
#include "kernels/vector/bfloat16.h"

#include "kernels/vector/sparse.h"

/* From the end, so that no float lands on a half that is still to be read. */
static void decode(float *row, const void *from, int64_t n, float scale)
{
    (void)scale;
    for (int64_t i = round_up(n, LANES) - LANES; i >= 0; i -= LANES) {
        lane_halves halves = {0};
        copy_some(&halves, (const char *)from + 2 * i, 2 * (n - i), sizeof halves);
        store(row + i, (vector)(__builtin_convertvector(halves, lane_bits) << 16), n - i);
    }
}

static int64_t prepared_words(int64_t depth)
{
    return 2 * depth;
}

/* Rounded, so that every processor multiplies the same numbers. */
static void prepare(float *to, const float *row, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n)
        store(to + i, (vector)round_to_bfloat16(load(row + i, left)), round_up(left, 2));
}

static void pack_bfloat16(float *panels, struct matrix b)
{
    int64_t depth = divide_up(b.rows, 2);
    for (int64_t k = 0; k < depth; k++) {
        const float *first = row_of(b, 2 * k);
        bool has_second = 2 * k + 1 < b.rows;
        FOR_EACH_VECTOR (j, left, b.columns) {
            lane_bits even = round_to_bfloat16(load(first + j, left));
            lane_bits odd =
                round_to_bfloat16(has_second ? load(first + b.stride + j, left) : splat(0));
            store_all(panels + (j / PANEL * depth + k) * PANEL + j % PANEL,
                      (vector)(FIRST_IS_LOW ? even >> 16 | odd : even | odd >> 16));
        }
    }
}

TEMPLATE void widening(const struct product *p, const struct narrow_tile *t, const int rows)
{
    vector sums[MOST_ROWS][PANEL_VECTORS];
    UNROLL
    for (int i = 0; i < rows * PANEL_VECTORS; i++)
        sums[i / PANEL_VECTORS][i % PANEL_VECTORS] =
            tile_load(t, t->start, t->start_stride, i / PANEL_VECTORS, i % PANEL_VECTORS);
    const int64_t a_row = p->a_row;
    const float *a = t->a;
    const char *ahead = t->ahead;
    for (const float *b = t->b, *end = b + p->depth * PANEL; b < end; b += PANEL) {
        fetch_ahead(&ahead, t->ahead_step);
        UNROLL
        for (int half = 0; half < 2; half++, a++) {
            vector weights[PANEL_VECTORS];
            UNROLL
            for (int64_t v = 0; v < PANEL_VECTORS; v++) {
                lane_bits words = (lane_bits)load_again(b + v * LANES);
                weights[v] = (vector)(half == FIRST_IS_LOW ? words & 0xffff0000 : words << 16);
            }
            UNROLL
            for (int64_t i = 0; i < rows; i++) {
                vector factor = splat(a[i * a_row]);
                UNROLL
                for (int v = 0; v < PANEL_VECTORS; v++)
                    add_product(&sums[i][v], factor, weights[v]);
            }
        }
    }
    UNROLL
    for (int i = 0; i < rows * PANEL_VECTORS; i++)
        tile_store(p, t, i / PANEL_VECTORS, i % PANEL_VECTORS,
                   sums[i / PANEL_VECTORS][i % PANEL_VECTORS]);
}

NARROW_TILES(widening, MOST_ROWS);

static void multiply(const struct product *p)
{
    multiply_narrow(p, widening_tiles, MOST_ROWS);
}

static inline vector widened_weights(const struct sparse_tile *t, int64_t place, int64_t v)
{
    int shift = (place & 1) == FIRST_IS_LOW ? 0 : 16;
    return (vector)((lane_bits)sparse_weights(t, place >> 1, v) << shift & 0xffff0000);
}

static inline void sparse_row(const struct sparse_tile *t, const int vectors)
{
    sum_sparse_floats(t, vectors, widened_weights);
}

FLATTEN static void multiply_sparse(const struct product *p)
{
    walk_sparse(p, sparse_row);
}

void PER_ISA(install_bfloat16)(struct kernels *table)
{
    table->pack_bfloat16 = pack_bfloat16;
    table->formats[ATTN_PRECISION_BFLOAT16] = (struct weight_format){
        .type = ATTN_BFLOAT16,
        .group_bits = 1,
        .encode = encode_bfloat16,
        .decode = decode,
        .prepare = prepare,
        .prepared_words = prepared_words,
        .multiply = multiply,
        .multiply_sparse = multiply_sparse,
        .input_words = 2,
    };
}
