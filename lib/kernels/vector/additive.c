/* Additive scores, v . tanh(q + k).
 *
 * tanh(q + k) / 2 = 1/2 - 1 / (1 + e^2q e^2k), so with the exponentials taken once per query and
 * once per key, each pair costs a multiply-add and a reciprocal. The product must not overflow, so
 * a pair with an element beyond RANGE takes the plain tanh. */
#include "kernels/vector/functions.h"

#define RANGE 20.0F
#define OUT_OF_RANGE (-1.0F) /* In a row's first element; no exponential is negative. */

static void exponentiate(float *y, const float *x, int64_t n)
{
    vector outside = splat(0);
    FOR_EACH_VECTOR (i, left, n) {
        vector value = load(x + i, left);
        lane_mask inside = maximum(-value, value) <= RANGE;
        outside = choose(inside, outside, splat(1));
        store(y + i, exponential(choose(inside, value + value, splat(0))), left);
    }
    if (any_above(outside, splat(0)))
        y[0] = OUT_OF_RANGE;
}

static inline bool is_factored(const struct additive *a, int64_t key)
{
    return a->query_exp && a->keys_exp.data && a->query_exp[0] >= 0 &&
           row_of(a->keys_exp, key)[0] >= 0;
}

TEMPLATE vector half_tanh(vector query, vector key, const bool factored)
{
    return factored ? half_minus_reciprocal(multiply_add(query, key, splat(1)))
                    : hyperbolic_tangent(query + key) * 0.5F;
}

/* Each lane's share of half the score, for `count` keys from `first`. */
TEMPLATE void score_keys(vector *sums, const struct additive *a, int64_t first, const int count,
                         const bool factored)
{
    const float *query = factored ? a->query_exp : a->query;
    struct matrix keys = slice_rows(factored ? a->keys_exp : a->keys, first, count);
    vector totals[4] = {{0}};
    FOR_EACH_VECTOR (i, left, keys.columns) {
        vector q = load(query + i, left);
        vector v = load(a->v + i, left);
        UNROLL
        for (int j = 0; j < count; j++)
            totals[j] =
                multiply_add(v, half_tanh(q, load(row_of(keys, j) + i, left), factored), totals[j]);
    }
    UNROLL
    for (int j = 0; j < count; j++)
        sums[j] = totals[j];
}

static void additive_scores(float *scores, const struct additive *a)
{
    for (int64_t first = 0; first < a->keys.rows; first += 4) {
        int64_t count = lesser(a->keys.rows - first, 4);
        vector sums[4] = {{0}};
        bool together = count == 4;
        for (int j = 0; together && j < 4; j++)
            together = is_factored(a, first + j);
        if (together)
            score_keys(sums, a, first, 4, true);
        for (int j = 0; !together && j < count; j++) {
            if (is_factored(a, first + j))
                score_keys(&sums[j], a, first + j, 1, true);
            else
                score_keys(&sums[j], a, first + j, 1, false);
        }
        store_quad(scores + first, sums_of(sums) * 2.0F, count);
    }
}

TEMPLATE void backward_key(const struct additive *a, int64_t key, float d_score, float *d_v,
                           float *d_query, float *d_key, const bool factored)
{
    const float *query = factored ? a->query_exp : a->query;
    const float *k = row_of(factored ? a->keys_exp : a->keys, key);
    FOR_EACH_VECTOR (i, left, a->keys.columns) {
        vector t = half_tanh(load(query + i, left), load(k + i, left), factored) * 2.0F;
        vector d_sum = load(a->v + i, left) * d_score * multiply_add(-t, t, splat(1));
        store(d_v + i, multiply_add(t, splat(d_score), load(d_v + i, left)), left);
        store(d_query + i, load(d_query + i, left) + d_sum, left);
        store(d_key + i, load(d_key + i, left) + d_sum, left);
    }
}

static void additive_backward(const struct additive *a, const float *d_scores, float *d_v,
                              float *d_query, struct matrix d_keys)
{
    for (int64_t key = 0; key < a->keys.rows; key++) {
        if (d_scores[key] == 0)
            continue;
        if (is_factored(a, key))
            backward_key(a, key, d_scores[key], d_v, d_query, row_of(d_keys, key), true);
        else
            backward_key(a, key, d_scores[key], d_v, d_query, row_of(d_keys, key), false);
    }
}

void PER_ISA(install_additive)(struct kernels *table)
{
    table->exponentiate = exponentiate;
    table->additive_scores = additive_scores;
    table->additive_backward = additive_backward;
}
