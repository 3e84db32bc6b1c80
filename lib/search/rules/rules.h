/* The rules on a row's scores. Each does nothing unless the policy asks for it. */
#ifndef ATTN_SEARCH_RULES_H
#define ATTN_SEARCH_RULES_H

#include "search/row.h"

/* All of them, in their order. */
void apply_rules(struct row *row);

/* repeats.c */
void penalize_repeats(struct row *row);
void ban_repeated_ngrams(struct row *row);

/* bans.c */
void ban_tokens(struct row *row);
void ban_phrases(struct row *row);
void ban_early_ends(struct row *row);

/* times.c */
void order_times(struct row *row);

/* loops.c. It must know what else is banned, so it comes last. */
void break_loops(struct row *row);

/* The most times that a run of these tokens comes in a row, but for runs of `harmless` ones. */
int32_t count_repeats(const int32_t *tokens, int32_t count, const struct tokens *harmless);

/* How often a run may come in a row, for a source with that count. */
int32_t repeats_allowed(int32_t source_repeats);

static inline bool same_tokens(const int32_t *a, const int32_t *b, int64_t count)
{
    while (count > 0 && a[count - 1] == b[count - 1])
        count--;
    return count == 0;
}

#endif
