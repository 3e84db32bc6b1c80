/* Products on int8 weights with an instruction that sums four products of bytes: VNNI, or NEON's.
 *
 * Eight bits would lose the small inputs of a row that has outliers, as T5's do, so each run of
 * inputs has a scale of its own. */
#include "kernels/vector/int8.h"

enum {
    RUN_WORDS = 8,
    RUN = 4 * RUN_WORDS,
#ifdef NEON
    TILE_ROWS = 6
#else
    /* A tile holds integer sums and float totals. With AVX-512 the totals wait in memory. */
    TILE_ROWS = LANES == 16 ? 6 : 3
#endif
};

/* Totals lack the weights' scales until the end, and are kept this much smaller so as not to
 * overflow. */
#define HEADROOM 0x1p16F

static inline lane_mask add_byte_products(lane_mask sum, lane_mask weights, lane_mask inputs)
{
#ifdef NEON
    return vdotq_s32(sum, (int8x16_t)weights, (int8x16_t)inputs);
#elif LANES == 16
    return (lane_mask)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)weights, (__m512i)inputs);
#else
    return (lane_mask)_mm256_dpbusd_avx_epi32((__m256i)sum, (__m256i)weights, (__m256i)inputs);
#endif
}

struct prepared_run {
    float words[RUN_WORDS];
    float scale;
    int32_t first_sum;
};

static int64_t prepared_words(int64_t depth)
{
    return divide_up(depth, RUN_WORDS) * (int64_t)(sizeof(struct prepared_run) / sizeof(float));
}

static void prepare(float *to, const float *row, int64_t n)
{
    struct prepared_run *run = (struct prepared_run *)to;
    for (int64_t first = 0; first < n; first += RUN, run++) {
        int64_t count = lesser(RUN, n - first);
        struct scaling scaling = scaling_of(row + first, count, INT8_MAX);
        vector sums = write_bytes(run->words, row + first, count, scaling);
        run->scale = scaling.scale / HEADROOM;
        run->first_sum = -WEIGHT_BIAS * (int32_t)sum_of(sums);
    }
}

TEMPLATE void add_run(vector totals[MOST_ROWS][PANEL_VECTORS], const float *a, int64_t a_row,
                      const float *b, int64_t words, const char **ahead, int64_t ahead_step,
                      const int rows)
{
    lane_mask sums[MOST_ROWS][PANEL_VECTORS];
    UNROLL
    for (int64_t i = 0; i < rows; i++) {
        UNROLL
        for (int v = 0; v < PANEL_VECTORS; v++)
            sums[i][v] = (lane_mask){0} + ((const struct prepared_run *)(a + i * a_row))->first_sum;
    }
    for (int64_t k = 0; k < words; k++, b += PANEL) {
        fetch_ahead(ahead, ahead_step);
        lane_mask weights[PANEL_VECTORS];
        UNROLL
        for (int64_t v = 0; v < PANEL_VECTORS; v++)
            weights[v] = (lane_mask)load_all(b + v * LANES);
        UNROLL
        for (int64_t i = 0; i < rows; i++) {
            lane_mask inputs = splat_word(a + i * a_row + k);
            UNROLL
            for (int v = 0; v < PANEL_VECTORS; v++)
                sums[i][v] = add_byte_products(sums[i][v], weights[v], inputs);
        }
    }
    UNROLL
    for (int64_t i = 0; i < rows; i++) {
        vector scale = splat(((const struct prepared_run *)(a + i * a_row))->scale);
        UNROLL
        for (int v = 0; v < PANEL_VECTORS; v++)
            totals[i][v] =
                multiply_add(__builtin_convertvector(sums[i][v], vector), scale, totals[i][v]);
    }
}

TEMPLATE void bytes(const struct product *p, const struct narrow_tile *t, const int rows)
{
    vector totals[MOST_ROWS][PANEL_VECTORS] = {{{0}}};
    const char *ahead = t->ahead;
    const float *a = t->a;
    for (int64_t k = 0; k < p->depth; k += RUN_WORDS, a += prepared_words(RUN_WORDS)) {
        add_run(totals, a, p->a_row, t->b + k * PANEL, lesser(RUN_WORDS, p->depth - k), &ahead,
                t->ahead_step, rows);
#if LANES == 16
        /* The totals change once in a run. Left to choose, GCC spills the weights instead. */
        __asm__("" : "+m"(totals));
#endif
    }
    UNROLL
    for (int64_t i = 0; i < rows; i++) {
        UNROLL
        for (int64_t v = 0; v < PANEL_VECTORS; v++)
            tile_store(p, t, i, v,
                       multiply_add(totals[i][v], load_all(t->scales + v * LANES) * HEADROOM,
                                    tile_load(t, t->start, t->start_stride, i, v)));
    }
}

NARROW_TILES(bytes, TILE_ROWS);

static void multiply(const struct product *p)
{
    ASSUME(p->scales);
    multiply_narrow(p, bytes_tiles, TILE_ROWS);
}

void PER_ISA(install_int8_dot)(struct kernels *table)
{
    struct weight_format *format = &table->formats[ATTN_PRECISION_INT8];
    format->prepare = prepare;
    format->prepared_words = prepared_words;
    format->multiply = multiply;
}
