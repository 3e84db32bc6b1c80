/* One row of scores: its log-softmax, its bans and its best tokens. The scores are only read. */
#include <float.h>
#include <math.h>

#include "kernels/kernels.h"
#include "search/candidates.h"

/* Returns false if a NaN or +inf got in the way. */
static bool normalize(struct row *row)
{
    float max = kernels->max(row->values, row->vocabulary);
    if (max == -INFINITY)
        return true;
    row->max = max;
    row->log_sum = logf(kernels->exp_sum(NULL, row->values, max, row->vocabulary));
    return isfinite(row->max) && isfinite(row->log_sum);
}

/* NaN counts as -inf, and +inf as the greatest float. */
static const float *cleaned(struct worker *worker, const float *values, int32_t count)
{
    float *copy = scratch(worker, count, sizeof *copy);
    for (int32_t i = 0; i < count; i++)
        copy[i] = isnan(values[i]) ? -INFINITY : fminf(values[i], FLT_MAX);
    return copy;
}

static bool end_alike(const struct node *a, const struct node *b, int32_t count)
{
    for (; count > 0 && a->token == b->token; count--) {
        a = a->previous;
        b = b->previous;
    }
    return count == 0;
}

static const bool *bans_after(struct worker *worker, const attn_search *search,
                              const struct node *last)
{
    const attn_search_options *options = &search->options;
    int32_t ngram = options->no_repeat_ngram;
    bool is_short = options->end_id >= 0 && last->length < options->min_length;
    if (!is_short && ngram == 0)
        return search->banned;

    bool *banned = scratch(worker, search->vocabulary, sizeof *banned);
    if (search->banned)
        memcpy(banned, search->banned, (size_t)search->vocabulary * sizeof *banned);
    else
        memset(banned, 0, (size_t)search->vocabulary * sizeof *banned);
    if (is_short)
        banned[options->end_id] = true;
    /* Whatever followed the last n - 1 tokens before would complete the same n-gram again. */
    for (const struct node *node = last; ngram && node->length >= ngram; node = node->previous)
        banned[node->token] |= end_alike(node->previous, last, ngram - 1);
    return banned;
}

struct row row_prepare(struct worker *worker, const attn_search *search, int32_t index,
                       const float *scores, bool are_logits)
{
    struct row row = {
        .values = scores,
        .index = index,
        .vocabulary = search->vocabulary,
        .node = search->nodes[index],
        .banned = bans_after(worker, search, search->nodes[index]),
    };
    if (are_logits && !normalize(&row)) {
        row.values = cleaned(worker, scores, row.vocabulary);
        (void)normalize(&row);
    }
    return row;
}

struct candidate row_candidate(const struct row *row, int32_t token)
{
    float value = isnan(row->values[token]) ? -INFINITY : row->values[token];
    float token_score = value - row->max - row->log_sum;
    float total = row->node->log_probability + token_score;
    return (struct candidate){
        .log_probability = total < FLT_MAX ? total : FLT_MAX, /* Never NaN, which has no order. */
        .value = value,
        .token_score = token_score,
        .row = row->index,
        .token = token,
        .sample = row->node->sample,
    };
}

/* Once a token is refused, so would be every later one that scores no higher. The threshold soon
 * rises above nearly all, and the vector kernel skips them. */
void row_offer(const struct row *row, struct top_k *list)
{
    float threshold = -INFINITY;
    for (int32_t token = 0;; token++) {
        token +=
            (int32_t)kernels->first_above(row->values + token, threshold, row->vocabulary - token);
        if (token == row->vocabulary)
            return;
        if (row->banned && row->banned[token])
            continue;
        if (!top_k_offer(list, row_candidate(row, token)))
            threshold = row->values[token];
        else if (list->count == list->capacity && list->entries[0].row == row->index)
            threshold = list->entries[0].value;
    }
}
