#include "search/row.h"

#include <float.h>
#include <math.h>

#include "kernels/kernels.h"

/* Returns false if a NaN or +inf got in the way. */
static bool normalize(struct distribution *d, int32_t count)
{
    float max = kernels->max(d->values, count);
    d->max = max == -INFINITY ? 0 : max;
    float sum = kernels->exp_sum(NULL, d->values, d->max, count);
    d->log_sum = sum == 0 ? 0 : logf(sum);
    return isfinite(d->max) && isfinite(d->log_sum);
}

static float *copy_of(const struct row *row, const float *values)
{
    float *copy = scratch(row->worker, row->vocabulary, sizeof *copy);
    floats_copy(copy, values, row->vocabulary);
    return copy;
}

/* NaN counts as -inf, and +inf as the greatest float. */
static const float *cleaned(const struct row *row, const float *values)
{
    float *copy = copy_of(row, values);
    for (int32_t i = 0; i < row->vocabulary; i++)
        copy[i] = isnan(copy[i]) ? -INFINITY : fminf(copy[i], FLT_MAX);
    return copy;
}

struct row row_start(struct worker *worker, const struct beam *beam, int32_t index,
                     const float *scores, bool are_logits)
{
    struct row row = {
        .worker = worker,
        .beam = beam,
        .node = beam->nodes[index],
        .index = index,
        .vocabulary = beam->policy->vocabulary,
        .model = {.values = scores},
        .state = beam->nodes[index]->state,
    };
    if (beam->policy->excluded_id >= 0) {
        float *copy = copy_of(&row, scores);
        copy[beam->policy->excluded_id] = -INFINITY;
        row.model.values = copy;
    }
    if (are_logits && !normalize(&row.model, row.vocabulary)) {
        row.saw_nan = true;
        row.model.values = cleaned(&row, row.model.values);
        (void)normalize(&row.model, row.vocabulary);
    }
    row.ruled = row.model;
    return row;
}

float *row_edit(struct row *row)
{
    if (!row->edited)
        row->ruled.values = row->edited = copy_of(row, row->model.values);
    return row->edited;
}

void row_ban(struct row *row, int32_t token)
{
    if (row->ruled.values[token] != -INFINITY)
        row_edit(row)[token] = -INFINITY;
}

void row_renormalize(struct row *row)
{
    if (row->edited && !normalize(&row->ruled, row->vocabulary)) {
        row->ruled.values = cleaned(row, row->edited);
        (void)normalize(&row->ruled, row->vocabulary);
    }
}

const int32_t *row_history(struct row *row)
{
    if (!row->history) {
        int32_t *tokens = scratch(row->worker, row->node->length + 1L, sizeof *tokens);
        for (const struct node *node = row->node; node; node = node->previous)
            tokens[node->length] = node->token;
        row->history = tokens + 1;
    }
    return row->history;
}
