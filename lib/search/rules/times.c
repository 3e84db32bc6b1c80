/* Whisper's times: tokens that open and close each segment, and that never go back. */
#include <math.h>

#include "core/arithmetic.h"
#include "kernels/kernels.h"
#include "search/rules/rules.h"

static void ban_range(struct row *row, int64_t first, int64_t end)
{
    float *values = row_edit(row);
    for (int64_t token = first; token < lesser(end, row->vocabulary); token++)
        values[token] = -INFINITY;
}

/* Whether all the times together are likelier than any one other token. */
static bool times_outweigh(const struct row *row, int32_t zero)
{
    float other = kernels->max(row->ruled.values, zero);
    return other > -INFINITY &&
           kernels->exp_sum(NULL, row->ruled.values + zero, other, row->vocabulary - zero) > 1;
}

void order_times(struct row *row)
{
    const struct policy *policy = row->beam->policy;
    int32_t zero = policy->first_time_id;
    if (zero == 0)
        return;
    const struct node *last = row->node;
    int32_t count = last->length - row->beam->prompt_length;
    bool follows_time = count >= 1 && last->token >= zero;
    bool has_closed = follows_time && count >= 2 && last->previous->token < zero;
    row->state.last_time = follows_time ? last->token : row->state.last_time;

    row_ban(row, zero - 1); /* It says that there are no times. */
    if (count == 0) {
        ban_range(row, 0, zero);
        ban_range(row, zero + 1LL + policy->latest_start, row->vocabulary);
    } else if (has_closed) {
        ban_range(row, 0, policy->options.end_id);
    } else if (follows_time) {
        ban_range(row, zero, row->vocabulary);
    }
    /* A segment is not empty, but the next may open when it closes. */
    ban_range(row, zero, (int64_t)row->state.last_time + !has_closed);
    if (times_outweigh(row, zero))
        ban_range(row, 0, zero);
}
