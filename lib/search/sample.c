/* Drawing tokens, with a temperature, top-k and top-p. */
#include <float.h>
#include <math.h>

#include "core/arithmetic.h"
#include "core/random.h"
#include "kernels/kernels.h"
#include "search/candidates.h"

enum {
    FIRST_NUCLEUS = 64 /* How many tokens top-p sorts before it finds that it needs more. */
};

/* The tokens that can be drawn, and the running sum of their weights. */
struct urn {
    int32_t count;
    int32_t *tokens;
    double *sums;
};

static double urn_total(const struct urn *urn)
{
    return urn->count ? urn->sums[urn->count - 1] : 0;
}

static void urn_add(struct urn *urn, int32_t token, float weight)
{
    if (weight > 0) {
        urn->sums[urn->count] = urn_total(urn) + weight;
        urn->tokens[urn->count++] = token;
    }
}

/* The first entry at which the sum reaches `level`, or else the last. */
static int32_t urn_find(const struct urn *urn, double level)
{
    int32_t low = 0;
    for (int32_t high = urn->count - 1; low < high;) {
        int32_t middle = low + (high - low) / 2;
        if (urn->sums[middle] < level)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Proportional to the tempered probabilities, and 0 for a banned token. NULL if all are 0. */
static const float *tempered_weights(struct worker *worker, const struct row *row,
                                     float temperature)
{
    float *weights = scratch(worker, row->vocabulary, sizeof *weights);
    for (int32_t i = 0; i < row->vocabulary; i++) {
        float value = row->ruled.values[i];
        weights[i] = isnan(value) ? -INFINITY : value < FLT_MAX ? value : FLT_MAX;
    }
    float max = kernels->max(weights, row->vocabulary);
    if (max == -INFINITY)
        return NULL;
    for (int32_t i = 0; i < row->vocabulary; i++)
        weights[i] = (weights[i] - max) / temperature;
    (void)kernels->exp_sum(weights, weights, 0, row->vocabulary);
    return weights;
}

/* Refills the urn with the `count` likeliest tokens, the likeliest first. */
static void keep_likeliest(struct worker *worker, struct urn *urn, const struct row *row,
                           const float *weights, int32_t count)
{
    struct top_k list = {scratch(worker, count, sizeof *list.entries), 0, count};
    row_offer(row, &list);
    top_k_sort(&list);
    urn->count = 0;
    for (int32_t i = 0; i < list.count; i++)
        urn_add(urn, list.entries[i].token, weights[list.entries[i].token]);
}

static struct urn fill_urn(struct worker *worker, const attn_search_options *options,
                           const struct row *row, const float *weights)
{
    struct urn urn = {
        .tokens = scratch(worker, row->vocabulary, sizeof *urn.tokens),
        .sums = scratch(worker, row->vocabulary, sizeof *urn.sums),
    };
    bool is_sorted = options->top_k > 0 && options->top_k < row->vocabulary;
    if (is_sorted)
        keep_likeliest(worker, &urn, row, weights, options->top_k);
    for (int32_t token = 0; !is_sorted && token < row->vocabulary; token++)
        urn_add(&urn, token, weights[token]);
    if (options->top_p == 1)
        return urn;

    double nucleus = options->top_p * urn_total(&urn);
    for (int64_t count = FIRST_NUCLEUS; !is_sorted; count *= 8) {
        keep_likeliest(worker, &urn, row, weights, (int32_t)lesser(count, row->vocabulary));
        is_sorted = count >= row->vocabulary || urn_total(&urn) >= nucleus;
    }
    urn.count = urn_find(&urn, nucleus) + 1;
    return urn;
}

void row_sample(const struct row *row, int32_t count, struct top_k *list)
{
    struct worker *worker = row->worker;
    const attn_search_options *options = &row->beam->policy->options;
    const float *weights = tempered_weights(worker, row, options->temperature);
    if (!weights)
        return;
    struct urn urn = fill_urn(worker, options, row, weights);
    uint64_t key = random_mix(row->beam->key, row->beam->length);
    for (int32_t sample = row->node->sample; sample < row->node->sample + count; sample++) {
        /* 53 bits, so that the rarest tokens of a large vocabulary get their due. */
        double level = (double)(random_mix(key, sample) >> 11) * 0x1p-53 * urn_total(&urn);
        struct candidate drawn = row_candidate(row, urn.tokens[urn_find(&urn, level)]);
        drawn.sample = sample;
        list->entries[list->count++] = drawn;
    }
}
