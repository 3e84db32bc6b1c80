/* Tokens that may not come: ever, first, after certain others, or yet. */
#include "search/rules/rules.h"

static void ban_all(struct row *row, const struct tokens *list)
{
    for (int64_t i = 0; i < list->count; i++)
        row_ban(row, list->ids[i]);
}

void ban_tokens(struct row *row)
{
    ban_all(row, &row->beam->policy->banned);
    if (row->node->length == row->beam->prompt_length)
        ban_all(row, &row->beam->policy->banned_first);
}

/* A phrase's last token is banned where the hypothesis ends with the others. */
void ban_phrases(struct row *row)
{
    const struct tokens *phrases = &row->beam->policy->phrases;
    for (int64_t first = 0, last = 0; first < phrases->count; first = last += 2) {
        while (phrases->ids[last + 1] >= 0)
            last++;
        int64_t start = row->node->length - (last - first);
        if (start >= -1 &&
            same_tokens(row_history(row) + start, phrases->ids + first, last - first))
            row_ban(row, phrases->ids[last]);
    }
}

void ban_early_ends(struct row *row)
{
    const struct policy *policy = row->beam->policy;
    if (row->node->length >= policy->options.min_length)
        return;
    if (policy->options.end_id >= 0)
        row_ban(row, policy->options.end_id);
    ban_all(row, &policy->ends);
}
