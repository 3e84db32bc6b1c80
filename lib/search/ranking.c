#include "search/ranking.h"

#include <float.h>
#include <math.h>

#include "core/arithmetic.h"
#include "search/hypotheses.h"

static double penalized(const struct beam *beam, float total, int64_t length)
{
    const attn_search_options *options = &beam->policy->options;
    length -= options->flags & ATTN_SEARCH_TIMES ? beam->prompt_length : 0;
    if (options->length_penalty == ATTN_LENGTH_NONE)
        return total;
    double base = options->length_penalty == ATTN_LENGTH_GNMT ? (double)(5 + length) / 6
                                                              : (double)greater(length, 1);
    return total / pow(base, options->length_alpha);
}

/* At most 0. A key with no weight at all costs log FLT_MIN: at -inf, all such hypotheses would tie.
 */
static double coverage(const struct beam *beam, const struct node *last)
{
    double sum = 0;
    for (int32_t j = 0; last->coverage && j < beam->keys; j++)
        sum += logf(fminf(1, fmaxf(last->coverage[j], FLT_MIN)));
    return beam->policy->options.coverage_penalty * sum;
}

struct node *ranking_add(struct ranking *ranking, const struct beam *beam, struct node *last)
{
    double score = penalized(beam, last->total, last->length) + coverage(beam, last);
    struct node *left_out = NULL;
    if (ranking->count == beam->policy->options.n_best) {
        if (!(ranking->entries[ranking->count - 1].score < score))
            return last;
        left_out = ranking->entries[--ranking->count].last;
    }
    int32_t place = ranking->count++;
    for (; place > 0 && ranking->entries[place - 1].score < score; place--)
        ranking->entries[place] = ranking->entries[place - 1];
    ranking->entries[place] = (struct ended){last, score};
    return left_out;
}

/* Whether any continuation could still enter the ranking. At best the tokens to come are certain
 * and the coverage is full. The length penalty is monotonic, so the most favourable length is the
 * next or the last. */
static bool could_rank(const struct beam *beam, const struct node *live)
{
    int32_t n_best = beam->policy->options.n_best;
    if (beam->best.count < n_best)
        return true;
    double bound = fmax(penalized(beam, live->total, live->length + 1),
                        penalized(beam, live->total, beam->limit));
    return bound > beam->best.entries[n_best - 1].score;
}

/* Whether it scores, given full coverage, above the best that has ended. */
static bool outranks(const struct beam *beam, const struct node *live)
{
    return penalized(beam, live->total, live->length) > beam->best.entries[0].score;
}

/* The best that has ended sets the mark too, by the total that would now give its score. */
float least_total(const struct beam *beam, float best)
{
    if (beam->policy->margin == 0)
        return -INFINITY;
    if (beam->best.count > 0)
        best = fmaxf(best,
                     (float)(beam->best.entries[0].score / penalized(beam, 1, beam->length + 1)));
    return best - beam->policy->margin;
}

bool goes_on(const struct beam *beam, const struct node *leader)
{
    const attn_search_options *options = &beam->policy->options;
    if (is_sampling(beam->policy))
        return true;
    if (options->stopping == ATTN_STOP_EXACT)
        return could_rank(beam, leader);
    if (options->stopping == ATTN_STOP_BEAM_SETTLED)
        return could_rank(beam, leader) && (beam->ended < options->beam || outranks(beam, leader));
    return beam->ended < options->beam;
}

static bool write_hypothesis(attn_hypotheses *results, const struct beam *beam, int32_t item,
                             struct ended ended)
{
    const struct node *node = ended.last;
    int64_t keys = keeps_weights(beam) ? beam->keys : 0;
    struct hypothesis *out = hypotheses_add(results, item, node->length, (int32_t)keys,
                                            keeps_weights(beam), beam->attachment_dim);
    if (!out)
        return false;
    bool is_whole = node->length > 0 && is_end(beam->policy, node->token) && !node->is_imposed;
    out->flags = (is_whole ? 0 : ATTN_HYPOTHESIS_CUT_OFF) |
                 (node->state.has_looped || beam->has_looped ? ATTN_HYPOTHESIS_LOOPED : 0);
    out->score = (float)ended.score;
    out->log_probability = node->log_probability;
    for (; node->previous; node = node->previous) {
        int64_t i = node->length - 1;
        out->tokens[i] = node->token;
        out->token_scores[i] = node->token_score;
        if (out->weights)
            floats_copy(out->weights + i * keys, node->memo->values + beam->attachment_dim, keys);
        if (out->attachments)
            floats_copy(out->attachments + i * out->attachment_dim, node->memo->values,
                        out->attachment_dim);
    }
    return true;
}

/* Ranks the live rows in a copy, so that the search can go on afterwards. */
attn_status beam_finish(const struct beam *self, attn_hypotheses *results, int32_t item)
{
    struct ranking ranking = {heap_allocate(self->policy->options.n_best, sizeof(struct ended)),
                              self->best.count};
    if (!ranking.entries)
        return OUT_OF_MEMORY("the hypotheses");
    memcpy(ranking.entries, self->best.entries, (size_t)ranking.count * sizeof(struct ended));
    float_mode callers = float_mode_enter();
    for (int32_t i = 0; i < self->rows; i++)
        (void)ranking_add(&ranking, self, self->nodes[i]);
    bool is_written = true;
    for (int32_t rank = 0; is_written && rank < ranking.count; rank++)
        is_written = write_hypothesis(results, self, item, ranking.entries[rank]);
    float_mode_restore(callers);
    heap_free(ranking.entries);
    return is_written ? ATTN_OK : OUT_OF_MEMORY("the hypotheses");
}
