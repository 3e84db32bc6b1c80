/* One query against keys and values that are reached through pointers, as a beam's past is. */
#include "kernels/vector/bfloat16.h"

enum {
    SUM_VECTORS = LANES == 16 ? 4 : 8
};

static void pair_up(float *words, const float *keys, const float *values, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n) {
        lane_bits pairs = round_to_bfloat16(load(keys + i, left)) |
                          round_to_bfloat16(load(values + i, left)) >> 16;
        store(words + i, (vector)pairs, left);
    }
}

TEMPLATE vector keys_in(vector words, const bool is_paired)
{
    return is_paired ? (vector)((lane_bits)words & 0xffff0000) : words;
}

TEMPLATE vector values_in(vector words, const bool is_paired)
{
    return is_paired ? (vector)((lane_bits)words << 16) : words;
}

TEMPLATE void fetch_four(const float *const rows[4], int64_t at)
{
    UNROLL
    for (int j = 0; j < 4; j++)
        __builtin_prefetch(rows[j] + at, 0, 2);
}

/* Four keys at a time share each load of the query and one reduction. */
TEMPLATE void score_keys(struct matrix scores, const float *query, float scale,
                         const struct scattered *keys, const bool is_paired)
{
    const int64_t width = keys->width;
    const int64_t to_values = keys->heads * width;
    for (int64_t first = 0; first < keys->count; first += 4) {
        const float *rows[4];
        const float *next[4];
        UNROLL
        for (int j = 0; j < 4; j++) {
            rows[j] = keys->rows[lesser(first + j, keys->count - 1)] + keys->offset;
            next[j] = keys->rows[lesser(first + j + 4, keys->count - 1)] + keys->offset;
        }
        for (int64_t head = 0, at = 0; head < keys->heads; head++, at += width) {
            vector sums[4] = {{0}};
            FOR_EACH_VECTOR (k, left, width) {
                vector q = load(query + at + k, left);
                if (k % LINE_FLOATS == 0) {
                    fetch_four(next, at + k);
                    if (!is_paired)
                        fetch_four(rows, to_values + at + k);
                }
                UNROLL
                for (int j = 0; j < 4; j++)
                    sums[j] =
                        multiply_add(q, keys_in(load(rows[j] + at + k, left), is_paired), sums[j]);
            }
            store_quad(row_of(scores, head) + first, sums_of(sums) * scale, keys->count - first);
        }
    }
}

static void scattered_scores(struct matrix scores, const float *query, float scale,
                             const struct scattered *keys)
{
    if (keys->is_paired)
        score_keys(scores, query, scale, keys, true);
    else
        score_keys(scores, query, scale, keys, false);
}

TEMPLATE void sum_vectors(float *context, const float *weights, float factor,
                          const struct scattered *values, int64_t at, const int vectors,
                          int64_t left, const bool is_paired)
{
    int64_t offset = values->offset + (is_paired ? 0 : values->heads * values->width) + at;
    vector sums[SUM_VECTORS] = {{0}};
    for (int64_t j = 0; j < values->count; j++) {
        const float *row = values->rows[j] + offset;
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            sums[v] = multiply_add(splat(weights[j]),
                                   values_in(load(row + v * LANES, left), is_paired), sums[v]);
    }
    UNROLL
    for (int64_t v = 0; v < vectors; v++)
        store(context + at + v * LANES, sums[v] * factor, left);
}

TEMPLATE void sum_values(float *context, struct matrix weights, const float *factors,
                         const struct scattered *values, const bool is_paired)
{
    for (int64_t head = 0; head < values->heads; head++) {
        const float *row = row_of(weights, head);
        int64_t at = head * values->width;
        int64_t end = at + values->width;
        for (; at + (int64_t)SUM_VECTORS * LANES <= end; at += (int64_t)SUM_VECTORS * LANES)
            sum_vectors(context, row, factors[head], values, at, SUM_VECTORS, LANES, is_paired);
        for (; at < end; at += LANES)
            sum_vectors(context, row, factors[head], values, at, 1, end - at, is_paired);
    }
}

static void scattered_sum(float *context, struct matrix weights, const float *factors,
                          const struct scattered *values)
{
    if (values->is_paired)
        sum_values(context, weights, factors, values, true);
    else
        sum_values(context, weights, factors, values, false);
}

void PER_ISA(install_scattered)(struct kernels *table)
{
    table->pair_up = pair_up;
    table->scattered_scores = scattered_scores;
    table->scattered_sum = scattered_sum;
}
