/* One step of several beams: list each one's candidates in parallel, then extend its hypotheses. */
#include "core/arithmetic.h"
#include "core/pool.h"
#include "search/extend.h"
#include "search/refine.h"
#include "search/rules/rules.h"

/* A task: some of a turn's rows. */
struct share {
    alignas(CACHE_LINE) const struct turn *turn;
    int32_t first_row, rows;
    struct top_k list;
    bool saw_nan, leader_looped;
};

struct step {
    bool are_logits;
    struct share *shares;
    int32_t count;
};

static bool is_forcing(const struct beam *beam)
{
    return beam->length < beam->forced.count;
}

/* Whether its candidates compete. If not, they are all taken, in the order of their rows. */
static bool ranks(const struct beam *beam)
{
    return !is_forcing(beam) && !is_sampling(beam->policy);
}

/* Each end token may take `beam` of the candidates, and as many more refill the beam. */
static int32_t most_candidates(const struct turn *turn)
{
    const struct policy *policy = turn->beam->policy;
    int64_t each = lesser(2 + policy->ends.count, policy->vocabulary);
    return is_forcing(turn->beam) ? turn->span
                                  : (int32_t)lesser(each * policy->options.beam, INT32_MAX);
}

/* A beam's later rows profit from the threshold that its earlier ones reached, so it is split only
 * to occupy a thread. */
static void share_out(struct worker *worker, struct step *step, const struct turn *turn,
                      int64_t most_rows)
{
    int32_t capacity = most_candidates(turn);
    for (int32_t row = 0; row < rows_in(turn); row += (int32_t)most_rows)
        step->shares[step->count++] = (struct share){
            .turn = turn,
            .first_row = row,
            .rows = (int32_t)lesser(most_rows, rows_in(turn) - row),
            .list = {scratch(worker, capacity, sizeof(struct candidate)), 0, capacity},
        };
}

static struct row start_row(struct worker *worker, const struct step *step, struct share *share,
                            int32_t index)
{
    const struct turn *turn = share->turn;
    const float *scores = row_of(turn->scores, index - (rows_in(turn) - turn->scores.rows));
    struct row row =
        row_start(worker, turn->beam, turn->span > 1 ? 0 : index, scores, step->are_logits);
    share->saw_nan |= row.saw_nan;
    return row;
}

static struct row ruled_row(struct worker *worker, const struct step *step, struct share *share,
                            int32_t index)
{
    if (share->turn->estimates) {
        struct row row = refined_row(worker, share->turn, index);
        share->saw_nan |= row.saw_nan;
        return row;
    }
    struct row row = start_row(worker, step, share, index);
    apply_rules(&row);
    return row;
}

static bool is_last_forced(const struct beam *beam, int32_t position)
{
    return beam->policy->last_id >= 0 && position + 1 == beam->limit;
}

/* As in Transformers, it costs a hypothesis nothing. */
static struct candidate forced_last(const struct row *row)
{
    struct candidate last = row_candidate(row, row->beam->policy->last_id);
    last.is_imposed = last.value < row->model.max;
    last.total = row->node->total;
    return last;
}

/* The candidate's total is the token's own share. */
static struct candidate forced_token(struct worker *worker, const struct step *step,
                                     struct share *share, int32_t index)
{
    const struct beam *beam = share->turn->beam;
    int32_t position = beam->length + index;
    if (position < beam->prompt_length)
        return (struct candidate){.token = beam->forced.ids[position]};
    struct row row = start_row(worker, step, share, index);
    bool is_last = is_last_forced(beam, position);
    struct candidate forced =
        is_last ? forced_last(&row) : row_candidate(&row, beam->forced.ids[position]);
    forced.total = is_last ? 0 : forced.token_score;
    return forced;
}

static void offer(const struct beam *beam, struct top_k *list, struct candidate candidate)
{
    if (ranks(beam))
        (void)top_k_offer(list, candidate);
    else
        list->entries[list->count++] = candidate;
}

static void list_row(struct worker *worker, const struct step *step, struct share *share,
                     int32_t index)
{
    const struct beam *beam = share->turn->beam;
    if (is_forcing(beam)) {
        offer(beam, &share->list, forced_token(worker, step, share, index));
        return;
    }
    if (is_last_forced(beam, beam->length)) {
        struct row row = start_row(worker, step, share, index);
        offer(beam, &share->list, forced_last(&row));
        return;
    }
    struct row row = ruled_row(worker, step, share, index);
    share->leader_looped |= index == 0 && ranks(beam) && row.state.has_looped;
    /* The one row branches into all the samples at the first token that is not forced. */
    int32_t draws = beam->length == beam->forced.count ? beam->policy->options.beam : 1;
    if (ranks(beam))
        row_offer(&row, &share->list);
    else
        row_sample(&row, draws, &share->list);
}

static void list_share(struct worker *worker, void *job, int64_t index)
{
    const struct step *step = job;
    struct share *share = &step->shares[index];
    size_t mark = scratch_mark(worker);
    for (int32_t i = 0; i < share->rows; i++) {
        heed_cancel(worker);
        list_row(worker, step, share, share->first_row + i);
        scratch_rewind(worker, mark);
    }
}

/* Leaves one share for each turn. */
static void merge_shares(struct step *step)
{
    int32_t merged = 0;
    for (int32_t i = 0; i < step->count; i++) {
        struct share share = step->shares[i];
        if (share.first_row == 0) {
            step->shares[merged++] = share;
            continue;
        }
        struct share *first = &step->shares[merged - 1];
        first->saw_nan |= share.saw_nan;
        for (int32_t k = 0; k < share.list.count; k++)
            offer(share.turn->beam, &first->list, share.list.entries[k]);
    }
}

void beams_advance(struct worker *worker, const struct turn *turns, int32_t count, bool are_logits)
{
    size_t mark = scratch_mark(worker);
    int64_t rows = 0;
    int64_t cost = 0;
    for (const struct turn *turn = turns; turn < turns + count; turn++) {
        rows += rows_in(turn);
        cost = plus(cost, times(turn->scores.rows * turn->scores.columns, ELEMENT_COST));
    }
    struct step step = {are_logits, scratch(worker, rows, sizeof *step.shares), 0};
    for (int32_t i = 0; i < count; i++)
        share_out(worker, &step, &turns[i], divide_up(rows, threads_for(worker, cost)));
    parallel(worker, step.count, cost, list_share, &step);
    merge_shares(&step);

    struct memo ***memos = scratch(worker, count, sizeof(struct memo **));
    for (int32_t i = 0; i < count; i++)
        memos[i] = extension_reserve(worker, &turns[i], step.shares[i].list.count);
    for (int32_t i = 0; i < count; i++) {
        struct share *share = &step.shares[i];
        struct beam *beam = turns[i].beam;
        if (ranks(beam))
            top_k_sort(&share->list);
        beam->saw_nan |= share->saw_nan;
        beam->has_looped |= share->leader_looped;
        beam_extend(&turns[i], &share->list, memos[i]);
    }
    scratch_rewind(worker, mark);
}
