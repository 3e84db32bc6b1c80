#include "search/refine.h"

#include <math.h>

#include "core/arithmetic.h"
#include "search/candidates.h"
#include "search/rules/rules.h"

enum {
    WIDEST_BEAM = 16,
    /* How many tokens are refined beyond those that the beam could take. They make up for wrong
     * estimates, and hold nearly all of the sum that the others do not. */
    SPARE_TOKENS = 14,
    /* Under a margin, a token whose estimate is this much further behind can neither be taken nor
     * weigh in the sum. */
    BEYOND_MARGIN = 4,
    MOST_ROUNDS = 3
};

bool takes_estimates(const struct beam *beam)
{
    return beam->length >= beam->forced.count && beam->length + 1 < beam->limit &&
           !is_sampling(beam->policy) && beam->policy->options.beam <= WIDEST_BEAM;
}

struct refinement {
    struct worker *worker;
    const struct estimates *estimates;
    int64_t row;
    int32_t *blocks; /* Those that are exact. */
    int32_t count;
    float reach; /* How far behind the best a token may be and still be refined. */
};

/* The `count` best tokens, in no order. */
static struct top_k best_tokens(struct worker *worker, const float *values, int32_t vocabulary,
                                int32_t count)
{
    struct top_k list = {scratch(worker, count, sizeof(struct candidate)), 0, count};
    float threshold = kernels->below_best(values, vocabulary, count);
    for (int32_t token = 0;; token++) {
        token += (int32_t)kernels->first_above(values + token, threshold, vocabulary - token);
        if (token == vocabulary)
            return list;
        (void)top_k_offer(&list, (struct candidate){.total = values[token], .token = token});
        threshold = list.count == count ? list.entries[0].total : threshold;
    }
}

/* Adds the blocks of the best tokens that it lacks, and returns whether there were any. */
static bool add_best(struct refinement *self, const float *values, int32_t count)
{
    struct top_k best =
        best_tokens(self->worker, values, (int32_t)self->estimates->logits.columns, count);
    top_k_sort(&best);
    int32_t before = self->count;
    for (int32_t i = 0;
         i < best.count && !(best.entries[0].total - best.entries[i].total > self->reach); i++) {
        int32_t block = best.entries[i].token / refined_together();
        if (!tokens_have(&(struct tokens){.ids = self->blocks, .count = self->count}, block))
            self->blocks[self->count++] = block;
    }
    return self->count > before;
}

static void refine_from(const struct refinement *self, int32_t first)
{
    for (int32_t i = first; i < self->count; i++) {
        if (i + 1 < self->count)
            fetch_block(self->estimates, self->blocks[i + 1]);
        refine_block(self->estimates, self->row, self->blocks[i]);
    }
}

/* The rules may ban the best tokens, and bring up others that are still estimates. Then those are
 * refined too, and the row starts again. */
struct row refined_row(struct worker *worker, const struct turn *turn, int32_t index)
{
    int32_t taken = turn->beam->policy->options.beam + 1;
    int32_t wanted = taken + SPARE_TOKENS;
    float margin = turn->beam->policy->margin;
    struct refinement self = {worker,
                              turn->estimates,
                              turn->first_row + index,
                              scratch(worker, (int64_t)MOST_ROUNDS * wanted, sizeof(int32_t)),
                              0,
                              margin > 0 ? margin + BEYOND_MARGIN : INFINITY};
    const float *scores = row_of(turn->scores, index);
    const float *ranked = scores;
    for (int round = 1;; round++) {
        int32_t exact = self.count;
        (void)add_best(&self, ranked, wanted);
        refine_from(&self, exact);
        struct row row = row_start(worker, turn->beam, index, scores, true);
        row.offset = turn->estimates->offsets[self.row];
        apply_rules(&row);
        ranked = row.ruled.values;
        struct refinement trial = self;
        if (ranked == scores || round == MOST_ROUNDS ||
            !add_best(&trial, ranked, taken + SPARE_TOKENS / 2))
            return row;
    }
}
