/* One query against keys and values that are reached through pointers, as a beam's past is. */
#include "kernels/vector/vector.h"

enum {
    SUM_VECTORS = 4
};

TEMPLATE void fetch_four(const float *const rows[4], int64_t at)
{
    UNROLL
    for (int j = 0; j < 4; j++)
        __builtin_prefetch(rows[j] + at, 0, 2);
}

/* Four keys at a time share each load of the query and one reduction. */
static void scattered_scores(struct matrix scores, const float *query, float scale,
                             const struct scattered *keys)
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
                    fetch_four(rows, to_values + at + k);
                }
                UNROLL
                for (int j = 0; j < 4; j++)
                    sums[j] = multiply_add(q, load(rows[j] + at + k, left), sums[j]);
            }
            store_quad(row_of(scores, head) + first, sums_of(sums) * scale, keys->count - first);
        }
    }
}

TEMPLATE void sum_vectors(float *context, const float *weights, float factor,
                          const struct scattered *values, int64_t at, const int vectors,
                          int64_t left)
{
    vector sums[SUM_VECTORS] = {{0}};
    for (int64_t j = 0; j < values->count; j++) {
        const float *row = values->rows[j] + values->offset + at;
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            sums[v] = multiply_add(splat(weights[j]), load(row + v * LANES, left), sums[v]);
    }
    UNROLL
    for (int64_t v = 0; v < vectors; v++)
        store(context + at + v * LANES, sums[v] * factor, left);
}

static void scattered_sum(float *context, struct matrix weights, const float *factors,
                          const struct scattered *values)
{
    for (int64_t head = 0; head < values->heads; head++) {
        const float *row = row_of(weights, head);
        int64_t at = head * values->width;
        int64_t end = at + values->width;
        for (; at + (int64_t)SUM_VECTORS * LANES <= end; at += (int64_t)SUM_VECTORS * LANES)
            sum_vectors(context, row, factors[head], values, at, SUM_VECTORS, LANES);
        for (; at < end; at += LANES)
            sum_vectors(context, row, factors[head], values, at, 1, end - at);
    }
}

void PER_ISA(install_scattered)(struct kernels *table)
{
    table->scattered_scores = scattered_scores;
    table->scattered_sum = scattered_sum;
}
