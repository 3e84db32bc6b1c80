/* The pieces of a softmax, whole or running. */
#include <float.h>

#include "kernels/vector/functions.h"

TEMPLATE vector lane_maxima(const float *x, int64_t n)
{
    vector even = splat(-INFINITY); /* Two chains hide the instruction's latency. */
    vector odd = even;
    int64_t paired = n - n % (2L * LANES);
    for (int64_t i = 0; i < paired; i += 2L * LANES) {
        even = maximum(load_all(x + i), even);
        odd = maximum(load_all(x + i + LANES), odd);
    }
    FOR_EACH_VECTOR (i, left, n - paired)
        even = maximum(load_or(x + paired + i, left, -INFINITY), even);
    return maximum(even, odd);
}

static float max(const float *x, int64_t n)
{
    return max_of(lane_maxima(x, n));
}

/* A core looks ahead by only a few of these long chains, so each turn of a loop runs several. */
enum {
    CHAINS = 4
};

/* y = factor e^(x - shift) unless y is NULL, and the lanes' sums. Whatever n is, each lane sums its
 * elements in order. */
TEMPLATE vector exponentiate_row(float *y, const float *x, float shift, float factor, int64_t n,
                                 vector (*const exp)(vector))
{
    vector total = splat(0);
    int64_t done = 0;
    for (; done + (int64_t)CHAINS * LANES <= n; done += (int64_t)CHAINS * LANES) {
        vector e[CHAINS];
        UNROLL
        for (int64_t j = 0; j < CHAINS; j++)
            e[j] = exp(load_all(x + done + j * LANES) - shift) * factor;
        UNROLL
        for (int64_t j = 0; j < CHAINS; j++) {
            if (y)
                store_all(y + done + j * LANES, e[j]);
            total += e[j];
        }
    }
    FOR_EACH_VECTOR (i, left, n - done) {
        vector e = exp(load_or(x + done + i, left, -INFINITY) - shift) * factor;
        if (y)
            store(y + done + i, e, left);
        total += e;
    }
    return total;
}

static float exp_sum(float *y, const float *x, float shift, int64_t n)
{
    return sum_of(exponentiate_row(y, x, shift, 1, n, exponential));
}

static void exp_scaled(float *x, float shift, float factor, int64_t n)
{
    (void)exponentiate_row(x, x, shift, factor, n, softmax_exponential);
}

static void mask_bools(float *scores, const uint8_t *mask, int64_t step, int64_t n)
{
    typedef uint8_t lane_bytes __attribute__((vector_size(LANES)));
    int64_t i = 0;
    for (; step == 1 && i + LANES <= n; i += LANES) {
        lane_bytes allowed;
        memcpy(&allowed, mask + i, sizeof allowed);
        store_all(scores + i, choose(__builtin_convertvector(allowed, lane_mask) != 0,
                                     load_all(scores + i), splat(-INFINITY)));
    }
    for (; i < n; i++)
        scores[i] = mask[i * step] ? scores[i] : -INFINITY;
}

static void mask_floats(float *scores, const float *mask, int64_t step, int64_t n)
{
    int64_t i = 0;
    for (; step == 1 && i + LANES <= n; i += LANES) {
        vector added = load_all(mask + i);
        store_all(scores + i, choose(added == -INFINITY, added, load_all(scores + i) + added));
    }
    for (; i < n; i++)
        scores[i] = mask[i * step] == -INFINITY ? -INFINITY : scores[i] + mask[i * step];
}

/* Raises the maxima of `count` rows, and leaves in `falls` the old ones less the new. */
TEMPLATE void raise_maxima(struct matrix scores, float *maxima, float *falls, const int count)
{
    vector best[CHAINS];
    UNROLL
    for (int i = 0; i < count; i++)
        best[i] = splat(maxima[i]);
    int64_t left = scores.columns % LANES;
    for (int i = 0; left && i < count; i++) {
        float *last = row_of(scores, i) + scores.columns - left;
        store_all(last, choose(lane_numbers() < (int32_t)left, load_all(last), splat(-INFINITY)));
    }
    for (int64_t j = 0; j < scores.columns; j += LANES) {
        UNROLL
        for (int i = 0; i < count; i++)
            best[i] = maximum(load_all(row_of(scores, i) + j), best[i]);
    }
    UNROLL
    for (int i = 0; i < count; i++) {
        float top = max_of(best[i]);
        falls[i] = maxima[i] - top;
        maxima[i] = top;
    }
}

/* Each row is a chain of its own, so short rows run as well as long ones. A row with nothing above
 * -inf gets a finite shift, and so zeros in place of NaN. */
TEMPLATE void exponentiate_rows(struct matrix scores, const float *maxima, const float *shrinks,
                                float *sums, const int count)
{
    float shifts[CHAINS];
    vector totals[CHAINS] = {{0}};
    UNROLL
    for (int i = 0; i < count; i++)
        shifts[i] = maxima[i] > -FLT_MAX ? maxima[i] : -FLT_MAX;
    for (int64_t j = 0; j < scores.columns; j += LANES) {
        vector e[CHAINS];
        UNROLL
        for (int i = 0; i < count; i++)
            e[i] = softmax_exponential(load_all(row_of(scores, i) + j) - shifts[i]);
        UNROLL
        for (int i = 0; i < count; i++) {
            store_all(row_of(scores, i) + j, e[i]);
            totals[i] += e[i];
        }
    }
    quad added = sums_of(totals);
    UNROLL
    for (int i = 0; i < count; i++)
        sums[i] = sums[i] * shrinks[i] + added[i];
}

static void softmax_block(struct matrix scores, float *maxima, float *sums, float *shrinks)
{
    int64_t grouped = scores.rows - scores.rows % CHAINS;
    for (int64_t row = 0; row < grouped; row += CHAINS)
        raise_maxima(slice_rows(scores, row, CHAINS), maxima + row, shrinks + row, CHAINS);
    for (int64_t row = grouped; row < scores.rows; row++)
        raise_maxima(slice_rows(scores, row, 1), maxima + row, shrinks + row, 1);
    FOR_EACH_VECTOR (row, left, scores.rows) /* The minimum turns the NaN of -inf - -inf into 0. */
        store(shrinks + row, exponential(minimum(load(shrinks + row, left), splat(0))), left);
    for (int64_t row = 0; row < grouped; row += CHAINS)
        exponentiate_rows(slice_rows(scores, row, CHAINS), maxima + row, shrinks + row, sums + row,
                          CHAINS);
    for (int64_t row = grouped; row < scores.rows; row++)
        exponentiate_rows(slice_rows(scores, row, 1), maxima + row, shrinks + row, sums + row, 1);
}

static void softmax_backward(float *dy, const float *p, float delta, int64_t n)
{
    FOR_EACH_VECTOR (i, left, n)
        store(dy + i, load(p + i, left) * (load(dy + i, left) - delta), left);
}

/* The k-th greatest of the maxima of 64 interleaved parts. */
static float below_best(const float *x, int64_t n, int32_t k)
{
    enum {
        PARTS = 64,
        VECTORS = PARTS / LANES
    };
    vector maxima[VECTORS];
    UNROLL
    for (int v = 0; v < VECTORS; v++)
        maxima[v] = splat(-INFINITY);
    for (int64_t i = 0; i + PARTS <= n; i += PARTS) {
        UNROLL
        for (int64_t v = 0; v < VECTORS; v++)
            maxima[v] = maximum(load_all(x + i + v * LANES), maxima[v]);
    }
    vector best = splat(-INFINITY);
    for (int v = 0; v < VECTORS; v++) {
        lane_mask reaching = {0};
        for (int i = 0; i < PARTS; i++)
            reaching -= maxima[v] <= maxima[i / LANES][i % LANES];
        best = maximum(choose(reaching >= k, maxima[v], splat(-INFINITY)), best);
    }
    return nextafterf(max_of(best), -INFINITY) - FLT_MIN; /* A denormal would count as 0. */
}

static int64_t first_above(const float *x, float threshold, int64_t n)
{
    int64_t i = 0;
    while (i + LANES <= n && !any_above(load_all(x + i), splat(threshold)))
        i += LANES;
    while (i < n && !(x[i] > threshold))
        i++;
    return i;
}

void PER_ISA(install_softmax)(struct kernels *table)
{
    table->max = max;
    table->exp_sum = exp_sum;
    table->exp_scaled = exp_scaled;
    table->mask_bools = mask_bools;
    table->mask_floats = mask_floats;
    table->softmax_block = softmax_block;
    table->softmax_backward = softmax_backward;
    table->below_best = below_best;
    table->first_above = first_above;
}
