#include "search/candidates.h"

#include <float.h>
#include <math.h>

#include "kernels/kernels.h"

static float or_impossible(float score)
{
    return isnan(score) ? -INFINITY : score;
}

struct candidate row_candidate(const struct row *row, int32_t token)
{
    float total = row->node->total + or_impossible(log_probability_of(&row->ruled, token));
    return (struct candidate){
        .total = total < FLT_MAX ? total : FLT_MAX, /* Never NaN, which has no order. */
        .value = or_impossible(row->ruled.values[token]),
        .token_score = or_impossible(log_probability_of(&row->model, token)),
        .row = row->index,
        .token = token,
        .sample = row->node->sample,
        .state = row->state,
    };
}

/* A value that every token exceeds which the row could add to the beam. */
static float first_threshold(const struct row *row, int32_t wanted)
{
    const float slack = 0.01F; /* For the rounding of totals. */
    float margin = row->beam->policy->margin;
    if (margin > 0 && !row->edited)
        return nextafterf(row->model.max - margin - slack, -INFINITY);
    return kernels->below_best(row->ruled.values, row->vocabulary, wanted);
}

/* Once a token is refused, so would be every later one that scores no higher. The threshold soon
 * rises above nearly all, and the vector kernel skips them. */
void row_offer(const struct row *row, struct top_k *list)
{
    const float *values = row->ruled.values;
    float threshold = first_threshold(row, list->capacity);
    for (int32_t token = 0;; token++) {
        token += (int32_t)kernels->first_above(values + token, threshold, row->vocabulary - token);
        if (token == row->vocabulary)
            return;
        if (!top_k_offer(list, row_candidate(row, token)))
            threshold = values[token];
        else if (list->count == list->capacity && list->entries[0].row == row->index)
            threshold = list->entries[0].value;
    }
}
