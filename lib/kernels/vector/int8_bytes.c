/* Products on int8 weights with AVX2's instruction for bytes, which sums pairs into 16 bits.
 *
 * It does twice the work of the one for 16-bit integers, if its sums need not be widened at once.
 * So the eight inputs of a block that feed one 16-bit lane are scaled to keep its sum in range.
 * Their scale is a whole multiple of the row's, and so is undone by the very instruction that
 * widens the sums. With so few inputs to a scale, an outlier costs the others little. */
#include "kernels/vector/int8.h"

enum {
    TILE_ROWS = 3, /* Each has two vectors of sums and two of totals. */
    BLOCK_WORDS = 4,
    BLOCK = 4 * BLOCK_WORDS,
    /* The most that inputs' magnitudes may add up to, less what rounding may add: a pair's, which
     * would saturate; a lane's; and a row's, in multiples of its scale. */
    PAIR_BUDGET = INT16_MAX / UINT8_MAX - 2,
    LANE_BUDGET = INT16_MAX / WEIGHT_BIAS - 5,
    ROW_BUDGET = INT32_MAX / WEIGHT_BIAS / 2
};

struct prepared_block {
    float words[BLOCK_WORDS];
    float first_sums, multiples; /* Two 16-bit integers each. A sum may wrap on its way. */
};

/* A prepared row: its scale, then its blocks. */
static int64_t prepared_words(int64_t depth)
{
    return 1 +
           divide_up(depth, BLOCK_WORDS) * (int64_t)(sizeof(struct prepared_block) / sizeof(float));
}

static inline vector magnitude(vector x)
{
    return (vector)((lane_mask)x & 0x7fffffff);
}

static inline vector with_neighbour(vector x)
{
    return x + _mm256_permute_ps(x, 0xb1);
}

static inline vector other_half(vector x)
{
    return _mm256_permute2f128_ps(x, x, 1);
}

/* Of a block's lanes 0 and 2, which stand for its two sums. */
static inline float two_shorts(__m256i x)
{
    __m128i bytes = _mm_shuffle_epi8(_mm256_castsi256_si128(x), _mm_cvtsi32_si128(0x09080100));
    return _mm_cvtss_f32(_mm_castsi128_ps(bytes));
}

/* `low` and `high` are its inputs, in multiples of the row's scale. */
static inline void prepare_block(struct prepared_block *block, vector low, vector high)
{
    vector low_pairs = with_neighbour(magnitude(low));
    vector high_pairs = with_neighbour(magnitude(high));
    vector pair = maximum(low_pairs, high_pairs);
    vector lane = low_pairs + high_pairs;
    vector least = maximum(maximum(pair, other_half(pair)) * (1.0F / PAIR_BUDGET),
                           (lane + other_half(lane)) * (1.0F / LANE_BUDGET));
    __m256i multiples = _mm256_cvttps_epi32(least + 1);
    vector inverse = 1 / _mm256_cvtepi32_ps(multiples);
    __m256i integers[] = {_mm256_cvtps_epi32(low * inverse), _mm256_cvtps_epi32(high * inverse)};
    __m256i shorts = _mm256_permute4x64_epi64(_mm256_packs_epi32(integers[0], integers[1]), 0xd8);
    _mm_storeu_si128((__m128i *)block->words, _mm_packs_epi16(_mm256_castsi256_si128(shorts),
                                                              _mm256_extracti128_si256(shorts, 1)));
    vector sums = with_neighbour(_mm256_cvtepi32_ps(_mm256_add_epi32(integers[0], integers[1])));
    block->first_sums = two_shorts(_mm256_cvtps_epi32((sums + other_half(sums)) * -WEIGHT_BIAS));
    block->multiples = two_shorts(multiples);
}

/* A row that is not finite gets a scale of NaN, and one too small to scale counts as zero. */
static struct scaling row_scaling(const float *row, int64_t n)
{
    vector largest = splat(0);
    vector mean = splat(0);
    FOR_EACH_VECTOR (i, left, n) {
        vector x = magnitude(load(row + i, left));
        largest = maximum(largest, x);
        mean = multiply_add(x, splat(1.0F / ROW_BUDGET), mean);
    }
    float by_sum = sum_of(mean);
    float by_largest = max_of(largest) * (0.5F * BLOCK / LANE_BUDGET / (INT16_MAX - 2));
    float scale = by_sum > by_largest ? by_sum : by_largest;
    if (!isfinite(by_sum))
        return (struct scaling){NAN, 0};
    return scale < 0x1p-120F ? (struct scaling){0, 0} : (struct scaling){scale, 1 / scale};
}

static void prepare(float *to, const float *row, int64_t n)
{
    struct scaling scaling = row_scaling(row, n);
    struct prepared_block *block = (struct prepared_block *)(to + 1);
    to[0] = scaling.scale;
    for (int64_t i = 0; i < n; i += BLOCK, block++) {
        vector high = n - i > LANES ? load(row + i + LANES, n - i - LANES) : splat(0);
        prepare_block(block, load(row + i, n - i) * scaling.inverse, high * scaling.inverse);
    }
}

static inline void add_byte_products(lane_mask *sum, lane_bits weights, lane_mask inputs)
{
    lane_mask products;
    __asm__ volatile("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
                     : "+x"(*sum), "=&x"(products)
                     : "x"(weights), "x"(inputs));
}

TEMPLATE void add_block(lane_mask totals[MOST_ROWS][PANEL_VECTORS], const float *a, int64_t a_row,
                        const float *b, int64_t words, const char **ahead, int64_t ahead_step,
                        const int rows)
{
    lane_mask sums[MOST_ROWS][PANEL_VECTORS];
    UNROLL
    for (int64_t i = 0; i < rows; i++)
        sums[i][0] = sums[i][1] =
            splat_word(&((const struct prepared_block *)(a + i * a_row))->first_sums);
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < words; k++, b += PANEL)
    {
        fetch_ahead(ahead, ahead_step);
        lane_bits weights[] = {(lane_bits)load_again(b), (lane_bits)load_again(b + LANES)};
        UNROLL
        for (int64_t i = 0; i < rows; i++) {
            lane_mask inputs = splat_word(a + i * a_row + k);
            UNROLL
            for (int v = 0; v < PANEL_VECTORS; v++)
                add_byte_products(&sums[i][v], weights[v], inputs);
        }
    }
    UNROLL
    for (int64_t i = 0; i < rows; i++) {
        lane_mask multiples =
            splat_word(&((const struct prepared_block *)(a + i * a_row))->multiples);
        UNROLL
        for (int v = 0; v < PANEL_VECTORS; v++)
            totals[i][v] += (lane_mask)_mm256_madd_epi16((__m256i)sums[i][v], (__m256i)multiples);
    }
}

TEMPLATE void blocks(const struct product *p, const struct narrow_tile *t, const int rows)
{
    lane_mask totals[MOST_ROWS][PANEL_VECTORS];
    UNROLL
    for (int64_t i = 0; i < rows; i++)
        totals[i][0] = totals[i][1] = (lane_mask){0};
    const char *ahead = t->ahead;
    const int64_t ahead_step = t->ahead_step;
    const int64_t a_row = p->a_row;
    const float *a = t->a + 1;
    const float *b = t->b;
    int64_t left = p->depth;
    for (; left >= BLOCK_WORDS; left -= BLOCK_WORDS, b += (int64_t)BLOCK_WORDS * PANEL) {
        add_block(totals, a, a_row, b, BLOCK_WORDS, &ahead, ahead_step, rows);
        a += sizeof(struct prepared_block) / sizeof *a;
    }
    if (left > 0)
        add_block(totals, a, a_row, b, left, &ahead, ahead_step, rows);
    UNROLL
    for (int64_t i = 0; i < rows; i++) {
        UNROLL
        for (int64_t v = 0; v < PANEL_VECTORS; v++)
            tile_store(p, t, i, v,
                       multiply_add(__builtin_convertvector(totals[i][v], vector),
                                    load_all(t->scales + v * LANES) * t->a[i * a_row],
                                    tile_load(t, t->start, t->start_stride, i, v)));
    }
}

NARROW_TILES(blocks, TILE_ROWS);

static void multiply(const struct product *p)
{
    ASSUME(p->scales);
    multiply_narrow(p, blocks_tiles, TILE_ROWS);
}

void PER_ISA(install_int8_bytes)(struct kernels *table)
{
    struct weight_format *format = &table->formats[ATTN_PRECISION_INT8];
    format->prepare = prepare;
    format->prepared_words = prepared_words;
    format->multiply = multiply;
}
