#include "reference.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SEQUENCES = 4096
};

struct problem {
    const struct toy *toy;
    const attn_search_options *options;
    int32_t item;
};

static int source_length(const struct problem *problem, int unknown)
{
    const attn_tensor *lengths = problem->options->source_lengths;
    return lengths ? (int)element(lengths, problem->item) : unknown;
}

static int keys_of(const struct problem *problem)
{
    return (int)fmin(source_length(problem, problem->toy->keys), problem->toy->keys);
}

static bool has_ended(const struct problem *problem, const struct sequence *sequence)
{
    const attn_search_options *options = problem->options;
    double limit =
        options->max_length + (double)options->max_length_ratio * source_length(problem, 0);
    return sequence->place.token == options->end_id || sequence->place.length >= (int)limit;
}

static int forced_token(const struct problem *problem, int position)
{
    const attn_tensor *prefixes = problem->options->prefixes;
    if (!prefixes || position >= prefixes->shape[1])
        return -1;
    int token = 0;
    for (int i = 0; i <= position && token >= 0; i++)
        token = (int)element(prefixes, problem->item * prefixes->shape[1] + i);
    return token;
}

/* Whether the sequence's last token may stand where it does. */
static bool is_allowed(const struct problem *problem, const struct sequence *sequence)
{
    const attn_search_options *options = problem->options;
    int length = sequence->place.length;
    int token = sequence->place.token;
    if (forced_token(problem, length - 1) >= 0)
        return token == forced_token(problem, length - 1);
    bool allowed = token != options->end_id || length > options->min_length;
    for (int i = 0; options->banned && i < element_count(options->banned); i++)
        allowed &= token != element(options->banned, i);
    int n = options->no_repeat_ngram;
    for (int i = 0; n && i + n < length; i++)
        allowed &= memcmp(&sequence->tokens[i], &sequence->tokens[length - n],
                          (size_t)n * sizeof(int32_t)) != 0;
    if (n && n <= length && options->start_id != options->end_id)
        allowed &= sequence->tokens[length - n] != options->start_id ||
                   memcmp(sequence->tokens, &sequence->tokens[length - n + 1],
                          (size_t)(n - 1) * sizeof(int32_t)) != 0;
    return allowed && sequence->log_probability > -INFINITY;
}

static double final_score(const struct problem *problem, const struct sequence *sequence)
{
    const attn_search_options *options = problem->options;
    int length = sequence->place.length;
    double bases[] = {1, length, (5 + length) / 6.0};
    double score =
        sequence->log_probability / pow(bases[options->length_penalty], options->length_alpha);
    for (int key = 0; key < keys_of(problem); key++) {
        double total = 0;
        struct place place = toy_root(problem->toy, problem->item);
        for (int i = 0; i < length; place = toy_next(place, sequence->tokens[i++]))
            total += toy_weight(place, key);
        score += options->coverage_penalty * log(fmin(1, fmax(total, FLT_MIN)));
    }
    return score;
}

static struct sequences no_sequences(int capacity)
{
    return (struct sequences){test_allocate(capacity, sizeof(struct sequence)), 0};
}

static void append(struct sequences *list, struct sequence sequence, double score)
{
    sequence.score = score;
    sequence.order = list->count;
    list->entries[list->count++] = sequence;
}

static int compare(const void *left, const void *right)
{
    const struct sequence *a = left;
    const struct sequence *b = right;
    return a->score > b->score ? -1 : a->score < b->score ? 1 : a->order - b->order;
}

static struct sequences sorted(struct sequences list)
{
    qsort(list.entries, (size_t)list.count, sizeof *list.entries, compare);
    return list;
}

static struct sequences continuations(const struct problem *problem, struct sequences live)
{
    struct sequences all = no_sequences(live.count * problem->toy->vocabulary);
    for (int i = 0; i < live.count; i++) {
        const double *scores = toy_log_probabilities(problem->toy, live.entries[i].place);
        for (int32_t token = 0; token < problem->toy->vocabulary; token++) {
            struct sequence next = live.entries[i];
            ASSERT_THAT(next.place.length < LONGEST, "too long for the reference");
            next.tokens[next.place.length] = token;
            next.place = toy_next(next.place, token);
            next.log_probability += scores[token];
            if (is_allowed(problem, &next))
                append(&all, next, next.log_probability);
        }
    }
    return sorted(all);
}

static bool stops(const struct problem *problem, int stopping, int beam, struct sequences ended,
                  struct sequences live)
{
    if (stopping == ATTN_STOP_EXACT || ended.count < beam)
        return false;
    attn_search_options uncovered = *problem->options;
    uncovered.coverage_penalty = 0;
    double leader =
        final_score(&(struct problem){problem->toy, &uncovered, problem->item}, live.entries);
    bool is_settled = false;
    for (int i = 0; i < ended.count; i++)
        is_settled |= ended.entries[i].score >= leader;
    return stopping == ATTN_STOP_BEAM_ENDED || is_settled;
}

static struct sequences search(const struct problem *problem, int beam, int stopping)
{
    struct sequences ended = no_sequences(MOST_SEQUENCES);
    struct sequences live = no_sequences(1);
    append(&live, (struct sequence){.place = toy_root(problem->toy, problem->item)}, 0);
    while (live.count > 0 && !stops(problem, stopping, beam, ended, live)) {
        struct sequences best = continuations(problem, live);
        live = no_sequences(best.count);
        for (int i = 0; i < best.count && i < 2 * beam; i++) {
            bool ends = has_ended(problem, &best.entries[i]);
            ASSERT_THAT(ended.count < MOST_SEQUENCES, "too many for the reference");
            if (ends && i < beam)
                append(&ended, best.entries[i], final_score(problem, &best.entries[i]));
            if (!ends && live.count < beam)
                append(&live, best.entries[i], 0);
        }
    }
    return sorted(ended);
}

struct sequences plain_beam_search(const struct toy *toy, const attn_search_options *options,
                                   int32_t item)
{
    return search(&(struct problem){toy, options, item}, options->beam, options->stopping);
}

struct sequences exhaustive_search(const struct toy *toy, const attn_search_options *options,
                                   int32_t item)
{
    return search(&(struct problem){toy, options, item}, 1 << 20, ATTN_STOP_EXACT);
}

void assert_n_best(const struct toy *toy, const attn_search_options *options, int32_t item,
                   const attn_hypotheses *found, struct sequences expected)
{
    int count = expected.count < options->n_best ? expected.count : options->n_best;
    ASSERT_THAT(count > 0, "the reference found nothing");
    ASSERT_NEAR(attn_hypotheses_count(found, item), count, 0);
    for (int rank = 0; rank < count; rank++) {
        attn_hypothesis hypothesis = hypothesis_of(found, item, rank);
        const struct sequence *sequence = &expected.entries[rank];
        assert_tokens(hypothesis, sequence->place.length, sequence->tokens);
        ASSERT_NEAR(hypothesis.score, sequence->score, 1e-5 * (1 + fabs(sequence->score)));
        bool is_cut = sequence->place.token != options->end_id;
        ASSERT_NEAR(hypothesis.flags, is_cut ? ATTN_HYPOTHESIS_CUT_OFF : 0, 0);
        ASSERT_NEAR(hypothesis.source_length, keys_of(&(struct problem){toy, options, item}), 0);
        ASSERT_NEAR(hypothesis.attachment_dim, options->attachment_dim, 0);
        assert_as_forced(toy, item, hypothesis);
    }
}
