#include "search/rules/rules.h"

void apply_rules(struct row *row)
{
    penalize_repeats(row);
    ban_repeated_ngrams(row);
    ban_tokens(row);
    ban_phrases(row);
    ban_early_ends(row);
    order_times(row);
    break_loops(row);
    if (row->beam->policy->renormalizes)
        row_renormalize(row);
}
