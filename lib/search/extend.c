#include "search/extend.h"

#include <float.h>

#include "core/arithmetic.h"
#include "kernels/kernels.h"
#include "search/history.h"
#include "search/ranking.h"

static struct memo *memo_of(struct worker *worker, const struct turn *turn, int32_t row)
{
    struct beam *beam = turn->beam;
    if (!beam->attachment_dim && !keeps_weights(beam))
        return NULL;
    int64_t keys = keeps_weights(beam) ? beam->keys : 0;
    struct memo *memo = memo_take(worker, beam, beam->attachment_dim + keys);
    if (beam->attachment_dim)
        floats_copy(memo->values, row_of(turn->attachments, row), beam->attachment_dim);
    if (keys)
        floats_copy(memo->values + beam->attachment_dim, row_of(turn->weights, row), keys);
    return memo;
}

static float *coverage_of(const struct beam *beam, int32_t row)
{
    float *rows = beam->coverages[beam->steps % 2];
    return rows ? rows + (int64_t)row * beam->keys : NULL;
}

static void add_coverage(struct worker *worker, const struct turn *turn)
{
    struct beam *beam = turn->beam;
    int64_t size = times(beam->policy->options.beam, beam->keys);
    for (int i = 0; beam->steps == 0 && i < 2; i++)
        beam->coverages[i] = take(worker, beam->memory, size, sizeof(float));
    for (int32_t row = 0; row < beam->rows; row++) {
        float *sum = coverage_of(beam, row);
        if (beam->nodes[row]->coverage)
            floats_copy(sum, beam->nodes[row]->coverage, beam->keys);
        else
            floats_clear(sum, beam->keys);
        for (int32_t i = 0; i < turn->span; i++)
            kernels->add_scaled(sum, row_of(turn->weights, row + i), 1, beam->keys);
    }
}

struct memo **extension_reserve(struct worker *worker, const struct turn *turn, int32_t candidates)
{
    struct beam *beam = turn->beam;
    if (beam->steps == 0) {
        beam->has_weights = turn->weights.data != NULL;
        beam->keys = (int32_t)lesser(turn->weights.columns, beam->source_length);
        beam->attachment_dim = (int32_t)turn->attachments.columns;
    }
    nodes_reserve(worker, beam, candidates);
    if (beam->policy->options.coverage_penalty > 0)
        add_coverage(worker, turn);
    struct memo **memos = scratch(worker, rows_in(turn), sizeof(struct memo *));
    for (int32_t row = 0; row < rows_in(turn); row++)
        memos[row] = memo_of(worker, turn, row);
    return memos;
}

static float bounded(float sum)
{
    return sum < FLT_MAX ? sum : FLT_MAX;
}

static struct node *add_node(struct beam *beam, const struct candidate *candidate,
                             struct memo *memo)
{
    struct node *previous = beam->nodes[candidate->row];
    struct node node = {
        .previous = previous,
        .memo = memo,
        .coverage = coverage_of(beam, candidate->row),
        .token = candidate->token,
        .length = previous->length + 1,
        .sample = candidate->sample,
        .token_score = candidate->token_score,
        .log_probability = bounded(previous->log_probability + candidate->token_score),
        .total = candidate->total,
        .state = candidate->state,
        .is_imposed = candidate->is_imposed,
    };
    return node_add(beam, node);
}

/* The ranking takes over the caller's hold on `last`. */
static void end_hypothesis(struct beam *beam, struct node *last)
{
    node_release(beam, ranking_add(&beam->best, beam, last));
}

/* The first `beam` candidates may end, and the first `beam` that do not are the next rows. */
static void take_up(struct beam *beam, const struct candidate *candidates, int32_t count,
                    struct memo **memos)
{
    int32_t width = beam->policy->options.beam;
    int32_t rows = 0;
    float least = count > 0 ? least_total(beam, candidates[0].total) : 0;
    for (int32_t i = 0; i < count && rows < width && !(candidates[i].total < least); i++) {
        const struct candidate *candidate = &candidates[i];
        if (!is_end(beam->policy, candidate->token) && beam->length + 1 < beam->limit) {
            beam->next_nodes[rows] = add_node(beam, candidate, memos[candidate->row]);
            beam->tokens[rows] = candidate->token;
            beam->parents[rows++] = candidate->row;
        } else if (i < width) {
            end_hypothesis(beam, add_node(beam, candidate, memos[candidate->row]));
            beam->ended++;
        }
    }
    for (int32_t row = 0; row < beam->rows; row++) {
        memo_release(beam, memos[row]);
        /* With no token possible and nothing ended, the rows as they stand are the only answer. */
        if (rows == 0 && beam->ended == 0)
            end_hypothesis(beam, beam->nodes[row]);
        else
            node_release(beam, beam->nodes[row]);
    }
    struct node **spare = beam->nodes;
    beam->nodes = beam->next_nodes;
    beam->next_nodes = spare;
    beam->rows = rows > 0 && goes_on(beam, beam->nodes[0]) ? rows : 0;
    beam->length++;
}

void beam_extend(const struct turn *turn, const struct top_k *candidates, struct memo **memos)
{
    struct beam *beam = turn->beam;
    if (beam->length >= beam->forced.count) {
        take_up(beam, candidates->entries, candidates->count, memos);
    } else {
        /* A span's tokens were scored side by side, each without the ones before it. */
        for (int32_t i = 0; i < turn->span; i++) {
            struct candidate forced = candidates->entries[i];
            forced.total = bounded(beam->nodes[0]->total + forced.total);
            take_up(beam, &forced, 1, memos + i);
        }
    }
    beam->steps++;
}
