/* Loops: a run of tokens that comes too often in a row.
 *
 * Only the token that would complete one copy too many is banned, so whatever has no loop can
 * still be found. */
#include <math.h>

#include "core/arithmetic.h"
#include "kernels/kernels.h"
#include "search/rules/rules.h"

enum {
    MOST_REPEATS = 3,
    HARMLESS_LENGTH = 32,   /* From so many tokens on, even zeros or dashes are a loop. */
    LONGEST_SOURCE_RUN = 64 /* Keeps the look at a source linear in its length. */
};

static bool are_all(const struct tokens *list, const int32_t *tokens, int64_t count)
{
    while (count > 0 && tokens_have(list, tokens[count - 1]))
        count--;
    return count == 0;
}

int32_t count_repeats(const int32_t *tokens, int32_t count, const struct tokens *harmless)
{
    int32_t most = 1;
    for (int32_t period = 1; period <= LONGEST_SOURCE_RUN; period++) {
        /* The tokens from `start` up to `end` have the period. */
        for (int32_t start = 0, end = period; end < count; end++, start = end - period) {
            while (end < count && tokens[end] == tokens[end - period])
                end++;
            if ((end - start) / period > most && !are_all(harmless, tokens + start, period))
                most = (end - start) / period;
        }
    }
    return most;
}

/* The two sides' tokens need not repeat equally often. */
int32_t repeats_allowed(int32_t source_repeats)
{
    return source_repeats > MOST_REPEATS ? (int32_t)lesser(2LL * source_repeats, INT32_MAX)
                                         : MOST_REPEATS;
}

/* Whether one more token would make so many copies of a run, at the end of `count` tokens. */
static bool nearly_repeats(const int32_t *tokens, int64_t count, int64_t period, int64_t copies)
{
    int64_t start = count + 1 - copies * period;
    return start >= 0 &&
           same_tokens(tokens + start, tokens + start + period, (copies - 1) * period - 1);
}

static bool nearly_loops(const struct beam *beam, const int32_t *tokens, int64_t count,
                         int64_t period)
{
    return nearly_repeats(tokens, count, period, beam->most_repeats + 1LL) &&
           (!are_all(&beam->policy->repeatable, tokens + count - period, period) ||
            nearly_repeats(tokens, count, period, greater(divide_up(HARMLESS_LENGTH, period), 2)));
}

/* The end takes over the score of the token that would have looped, or it would seldom win. */
static void end_here(struct row *row, int32_t end_id, float value)
{
    float *values = row_edit(row);
    for (int32_t token = 0; token < row->vocabulary; token++)
        values[token] = -INFINITY;
    values[end_id] = value;
}

void break_loops(struct row *row)
{
    const struct beam *beam = row->beam;
    int64_t count = row->node->length - beam->prompt_length;
    if (!(beam->policy->options.flags & ATTN_SEARCH_BREAK_LOOPS) || count < beam->most_repeats)
        return;
    const int32_t *tokens = row_history(row) + beam->prompt_length;
    float looping = -INFINITY;
    for (int64_t period = 1; period * (beam->most_repeats + 1LL) <= count + 1; period++) {
        if (nearly_loops(beam, tokens, count, period)) {
            looping = fmaxf(looping, row->ruled.values[tokens[count - period]]);
            row_ban(row, tokens[count - period]);
        }
    }
    if (looping == -INFINITY || looping < kernels->max(row->ruled.values, row->vocabulary))
        return;
    int32_t end_id = beam->policy->options.end_id;
    if (row->state.has_looped && end_id >= 0 && row->ruled.values[end_id] > -INFINITY)
        end_here(row, end_id, looping);
    row->state.has_looped = true;
}
