/* Products on bfloat16 weights with AVX512-BF16, which multiplies pairs and sums them in float32.
 */
#define HAVE_BFLOAT16_INSTRUCTIONS
#include "kernels/vector/bfloat16.h"

static int64_t prepared_words(int64_t depth)
{
    return depth;
}

static void prepare(float *to, const float *row, int64_t n)
{
    (void)encode_bfloat16(to, row, n);
}

TEMPLATE void paired(const struct product *p, const struct narrow_tile *t, const int rows)
{
    vector sums[MOST_ROWS][PANEL_VECTORS];
    UNROLL
    for (int i = 0; i < rows * PANEL_VECTORS; i++)
        sums[i / PANEL_VECTORS][i % PANEL_VECTORS] =
            tile_load(t, t->start, t->start_stride, i / PANEL_VECTORS, i % PANEL_VECTORS);
    const int64_t a_row = p->a_row;
    const float *a = t->a;
    const char *ahead = t->ahead;
    for (const float *b = t->b, *end = b + p->depth * PANEL; b < end; b += PANEL, a++) {
        fetch_ahead(&ahead, t->ahead_step);
        UNROLL
        for (int64_t i = 0; i < rows; i++) {
            __m512bh inputs = (__m512bh)splat_word(a + i * a_row);
            UNROLL
            for (int64_t v = 0; v < PANEL_VECTORS; v++)
                sums[i][v] =
                    _mm512_dpbf16_ps(sums[i][v], inputs, (__m512bh)load_all(b + v * LANES));
        }
    }
    UNROLL
    for (int i = 0; i < rows * PANEL_VECTORS; i++)
        tile_store(p, t, i / PANEL_VECTORS, i % PANEL_VECTORS,
                   sums[i / PANEL_VECTORS][i % PANEL_VECTORS]);
}

NARROW_TILES(paired, MOST_ROWS);

static void multiply(const struct product *p)
{
    multiply_narrow(p, paired_tiles, MOST_ROWS);
}

void PER_ISA(install_bfloat16_dot)(struct kernels *table)
{
    struct weight_format *format = &table->formats[ATTN_PRECISION_BFLOAT16];
    format->encode = encode_bfloat16;
    format->prepare = prepare;
    format->prepared_words = prepared_words;
    format->multiply = multiply;
    format->multiply_sparse = NULL;
    format->input_words = 1;
    table->has_bfloat16 = true;
}
