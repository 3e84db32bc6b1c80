/* Products on int8 weights without an instruction for bytes. Inputs become 16-bit integers, whose
 * products x86 sums in pairs exactly; its instruction for bytes is no faster, and saturates. */
#include "kernels/vector/int8.h"
#include "core/tensor.h"

enum {
    /* The words of depth that share an input scale: 32767 * 128 * 512 is just below 2^31. */
    RUN_WORDS = 128,
    RUN = 4 * RUN_WORDS
};

typedef int16_t lane_pairs __attribute__((vector_size(4 * LANES)));
typedef uint16_t unsigned_pairs __attribute__((vector_size(4 * LANES)));
typedef uint64_t lane_fours __attribute__((vector_size(2 * LANES)));

static float encode(void *to, const float *row, int64_t n)
{
    struct scaling scaling = scaling_of(row, n, INT8_MAX);
    FOR_EACH_VECTOR (i, left, n) {
        lane_bytes bytes =
            __builtin_convertvector(integers_from(load(row + i, left), scaling), lane_bytes);
        copy_some((char *)to + i, &bytes, round_up(left, 4), sizeof bytes);
    }
    return scaling.scale;
}

/* From the end, so that no float lands on a byte that is still to be read. */
static void decode(float *row, const void *from, int64_t n, float scale)
{
    for (int64_t i = round_up(n, LANES) - LANES; i >= 0; i -= LANES) {
        lane_bytes bytes = {0};
        copy_some(&bytes, (const char *)from + i, n - i, sizeof bytes);
        store(row + i, floats_of_bytes(&bytes) * scale, n - i);
    }
}

/* A prepared row: two words for each of depth, in whole vectors, then each run's scale. */
static int64_t scales_at(int64_t depth)
{
    return round_up(2 * depth, LANES);
}

static int64_t prepared_words(int64_t depth)
{
    return scales_at(depth) + divide_up(depth, RUN_WORDS);
}

/* Each four inputs go in the order 0 2 1 3, to meet a word's even bytes and then its odd ones. */
static void prepare(float *to, const float *row, int64_t n)
{
    float *scales = to + scales_at(divide_up(n, 4));
    for (int64_t first = 0; first < n; first += RUN) {
        int64_t count = lesser(RUN, n - first);
        struct scaling scaling = scaling_of(row + first, count, INT16_MAX);
        *scales++ = scaling.scale;
        FOR_EACH_VECTOR (i, left, count) {
            lane_mask integers = integers_from(load(row + first + i, left), scaling);
            lane_fours x = (lane_fours) __builtin_convertvector(integers, lane_shorts);
            lane_fours swapped = (x ^ x >> 16) & 0xffff0000;
            x ^= swapped | swapped << 16;
            memcpy(to + (first + i) / 2, &x, sizeof x);
        }
    }
}

TEMPLATE void sum_run(lane_mask sums[MOST_ROWS][PANEL_VECTORS], const float *a, int64_t a_row,
                      const float *b, int64_t words, const char **ahead, int64_t ahead_step,
                      const int rows)
{
    for (const float *end = b + words * PANEL; b < end; b += PANEL) {
        fetch_ahead(ahead, ahead_step);
        UNROLL
        for (int odd = 0; odd < 2; odd++, a++) {
            lane_mask weights[PANEL_VECTORS];
            UNROLL
            for (int64_t v = 0; v < PANEL_VECTORS; v++) {
                unsigned_pairs bytes = (unsigned_pairs)signed_weights(load_again(b + v * LANES));
                weights[v] =
                    (lane_mask)((lane_pairs)(odd == FIRST_IS_LOW ? bytes : bytes << 8) >> 8);
            }
            UNROLL
            for (int64_t i = 0; i < rows; i++) {
                lane_mask inputs = splat_word(a + i * a_row);
                UNROLL
                for (int v = 0; v < PANEL_VECTORS; v++)
                    add_pair_products(&sums[i][v], inputs, weights[v]);
            }
        }
    }
}

TEMPLATE void shorts(const struct product *p, const struct narrow_tile *t, const int rows)
{
    const float *start = t->start;
    int64_t start_stride = t->start_stride;
    const float *scales = t->a + scales_at(p->depth);
    const char *ahead = t->ahead;
    for (int64_t k = 0; k < p->depth; k += RUN_WORDS, scales++) {
        lane_mask sums[MOST_ROWS][PANEL_VECTORS] = {{{0}}};
        sum_run(sums, t->a + 2 * k, p->a_row, t->b + k * PANEL, lesser(RUN_WORDS, p->depth - k),
                &ahead, t->ahead_step, rows);
        UNROLL
        for (int64_t i = 0; i < rows; i++) {
            UNROLL
            for (int64_t v = 0; v < PANEL_VECTORS; v++) {
                vector scale = load_all(t->scales + v * LANES) * scales[i * p->a_row];
                tile_store(p, t, i, v,
                           multiply_add(__builtin_convertvector(sums[i][v], vector), scale,
                                        tile_load(t, start, start_stride, i, v)));
            }
        }
        start = t->c;
        start_stride = p->c.stride;
    }
}

NARROW_TILES(shorts, MOST_ROWS);

static void multiply(const struct product *p)
{
    ASSUME(p->scales);
    multiply_narrow(p, shorts_tiles, MOST_ROWS);
}

void PER_ISA(install_int8)(struct kernels *table)
{
    table->formats[ATTN_PRECISION_INT8] = (struct weight_format){
        .type = TYPE_INT8,
        .group_bits = 2,
        .has_scales = true,
        .flips = WEIGHT_FLIPS,
        .encode = encode,
        .decode = decode,
        .prepare = prepare,
        .prepared_words = prepared_words,
        .multiply = multiply,
    };
    table->fine_int8 = table->formats[ATTN_PRECISION_INT8];
}
