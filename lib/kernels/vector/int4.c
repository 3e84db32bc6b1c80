/* Products on 4-bit weights, for a coarse pass. x86 only.
 *
 * A word has eight weights, each stored plus 8: the first four in its bytes' low halves, and the
 * others in their high halves. Inputs are bytes. Their scale is chosen so that no sum can leave 16
 * bits, so the sums of a whole run are never widened, and take half the instructions of int8's. */
#include "kernels/vector/int8.h"

enum {
    RUN_WORDS = 64,
    RUN = 8 * RUN_WORDS,
    LARGEST = 7, /* Of a weight. */
    BIAS = 8,
    /* The most that the magnitudes of a 16-bit lane's inputs may add up to before rounding. */
    LANE_BUDGET = INT16_MAX / LARGEST - RUN / 4
};

#define LOW_HALVES 0x0f0f0f0fU

/* A sum starts from what undoes the bias, and may wrap around on its way. */
#ifdef WITH_VNNI
static inline void add_byte_products(lane_mask *sum, lane_bits weights, lane_mask inputs)
{
    *sum = (lane_mask)_mm512_dpbusd_epi32((__m512i)*sum, (__m512i)weights, (__m512i)inputs);
}

static inline int32_t first_sum(int32_t low, int32_t high)
{
    return -BIAS * (low + high);
}

static inline lane_mask whole_sum(lane_mask sum)
{
    return sum;
}
#else
static inline void add_byte_products(lane_mask *sum, lane_bits weights, lane_mask inputs)
{
#if LANES == 16
    *sum = (lane_mask)_mm512_add_epi16((__m512i)*sum,
                                       _mm512_maddubs_epi16((__m512i)weights, (__m512i)inputs));
#else
    lane_mask products;
    __asm__ volatile("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
                     : "+x"(*sum), "=&x"(products)
                     : "x"(weights), "x"(inputs));
#endif
}

static inline int32_t first_sum(int32_t low, int32_t high)
{
    return (int32_t)((uint32_t)(-BIAS * high) << 16 | ((uint32_t)(-BIAS * low) & 0xffff));
}

static inline lane_mask whole_sum(lane_mask sum)
{
    return ((lane_mask)((lane_bits)sum << 16) >> 16) + (sum >> 16);
}
#endif

struct prepared_run {
    float words[2 * RUN_WORDS];
    float scale;
    int32_t first_sum;
};

static int64_t prepared_words(int64_t depth)
{
    return divide_up(depth, RUN_WORDS) * (int64_t)(sizeof(struct prepared_run) / sizeof(float));
}

/* The sum of the lanes that feed the low or the high 16 bits. */
static float sum_for_half(vector x, bool is_high)
{
    return sum_of(choose((lane_numbers() & 2) == (is_high ? 2 : 0), x, splat(0)));
}

static struct scaling run_scaling(const float *x, int64_t n)
{
    struct scaling scaling = scaling_of(x, n, INT8_MAX);
    vector total = splat(0);
    FOR_EACH_VECTOR (i, left, n)
        total += (vector)((lane_mask)load(x + i, left) & 0x7fffffff) * scaling.inverse;
    float excess = fmaxf(sum_for_half(total, false), sum_for_half(total, true)) / LANE_BUDGET;
    return excess > 1 ? (struct scaling){scaling.scale * excess, scaling.inverse / excess}
                      : scaling;
}

static void prepare(float *to, const float *row, int64_t n)
{
    struct prepared_run *run = (struct prepared_run *)to;
    for (int64_t first = 0; first < n; first += RUN, run++) {
        int64_t count = lesser(RUN, n - first);
        struct scaling scaling = run_scaling(row + first, count);
        vector sums = write_bytes(run->words, row + first, count, scaling);
        run->scale = scaling.scale;
        run->first_sum =
            first_sum((int32_t)sum_for_half(sums, false), (int32_t)sum_for_half(sums, true));
    }
}

TEMPLATE void sum_run(lane_mask sums[MOST_ROWS][PANEL_VECTORS], const float *a, int64_t a_row,
                      const float *b, int64_t words, const char **ahead, int64_t ahead_step,
                      const int rows)
{
    const lane_bits low_halves = (lane_bits){0} + LOW_HALVES; /* In memory: no register is free. */
    for (const float *end = b + words * PANEL; b < end; b += PANEL) {
        fetch_ahead(ahead, ahead_step);
        UNROLL
        for (int half = 0; half < 2; half++, a++) {
            lane_bits weights[PANEL_VECTORS];
            UNROLL
            for (int64_t v = 0; v < PANEL_VECTORS; v++)
                weights[v] = (lane_bits)load_again(b + v * LANES) >> 4 * half &
                             (lane_bits)load_again((const float *)&low_halves);
            UNROLL
            for (int64_t i = 0; i < rows; i++) {
                lane_mask inputs = splat_word(a + i * a_row);
                UNROLL
                for (int v = 0; v < PANEL_VECTORS; v++)
                    add_byte_products(&sums[i][v], weights[v], inputs);
            }
        }
    }
}

TEMPLATE void nibbles(const struct product *p, const struct narrow_tile *t, const int rows)
{
    const float *start = t->start;
    int64_t start_stride = t->start_stride;
    const char *ahead = t->ahead;
    const float *a = t->a;
    for (int64_t k = 0; k < p->depth; k += RUN_WORDS, a += prepared_words(RUN_WORDS)) {
        lane_mask sums[MOST_ROWS][PANEL_VECTORS];
        UNROLL
        for (int64_t i = 0; i < rows; i++) {
            UNROLL
            for (int v = 0; v < PANEL_VECTORS; v++)
                sums[i][v] =
                    (lane_mask){0} + ((const struct prepared_run *)(a + i * p->a_row))->first_sum;
        }
        sum_run(sums, a, p->a_row, t->b + k * PANEL, lesser(RUN_WORDS, p->depth - k), &ahead,
                t->ahead_step, rows);
        UNROLL
        for (int64_t i = 0; i < rows; i++) {
            float scale = ((const struct prepared_run *)(a + i * p->a_row))->scale;
            UNROLL
            for (int64_t v = 0; v < PANEL_VECTORS; v++)
                tile_store(p, t, i, v,
                           multiply_add(__builtin_convertvector(whole_sum(sums[i][v]), vector),
                                        load_all(t->scales + v * LANES) * scale,
                                        tile_load(t, start, start_stride, i, v)));
        }
        start = t->c;
        start_stride = p->c.stride;
    }
}

NARROW_TILES(nibbles, MOST_ROWS);

static void multiply(const struct product *p)
{
    ASSUME(p->scales);
    multiply_narrow(p, nibbles_tiles, MOST_ROWS);
}

/* Weight k of a vector of an int8 panel's columns, equalized. */
static inline vector equalized(const struct coarsening *c, int64_t column, int64_t k)
{
    lane_bits word = signed_weights(load_all(c->panel + k / 4 * PANEL + column));
    vector integers = __builtin_convertvector((lane_mask)(word << (24 - k % 4 * 8)) >> 24, vector);
    return multiply_add(integers, load_all(c->scales + column), splat(-c->means[k])) *
           c->inverses[k];
}

static void coarsen(float *panel, float *scales, const struct coarsening *c)
{
    for (int64_t column = 0; column < PANEL; column += LANES) {
        vector largest = splat(0x1p-100F);
        for (int64_t k = 0; k < c->depth; k++)
            largest = maximum((vector)((lane_mask)equalized(c, column, k) & 0x7fffffff), largest);
        store_all(scales + column, largest / (float)LARGEST);
        vector inverse = (float)LARGEST / largest;
        for (int64_t first = 0; first < c->depth; first += 8) {
            lane_bits word = {0};
            UNROLL
            for (int i = 0; i < 8; i++) {
                vector x = first + i < c->depth ? equalized(c, column, first + i) : splat(0);
                lane_mask level = __builtin_convertvector(
                    multiply_add(x, inverse, splat(BIAS + 0.5F)), lane_mask);
                word |= ((lane_bits)level & 15) << (i % 4 * 8 + i / 4 * 4);
            }
            store_all(panel + first / 8 * PANEL + column, (vector)word);
        }
    }
}

#ifdef WITH_VNNI
void PER_ISA(install_int4_dot)(struct kernels *table)
#else
void PER_ISA(install_int4)(struct kernels *table)
#endif
{
    table->int4 = (struct weight_format){.group_bits = 3,
                                         .has_scales = true,
                                         .prepare = prepare,
                                         .prepared_words = prepared_words,
                                         .multiply = multiply};
    table->coarsen = coarsen;
}
