/* Beam search against plain and exhaustive searches, and on cases worked out by arithmetic. */
#include <math.h>

#include "reference.h"

static void draw_ranking(attn_search_options *options, const struct toy *toy)
{
    options->length_penalty = draw_integer(ATTN_LENGTH_NONE, ATTN_LENGTH_GNMT);
    options->length_alpha = (float)DRAW_FROM(-2, 0, 2, 4, 4, 6) / 4;
    options->stopping = draw_integer(ATTN_STOP_BEAM_ENDED, ATTN_STOP_BEAM_SETTLED);
    options->coverage_penalty = toy->keys && draw_one_in(2) ? 0.25F : 0;
    options->attachment_dim = DRAW_FROM(0, 1, 5);
}

/* Too few to leave a row with no token, given a vocabulary of at least the length limit + 4. */
static void draw_constraints(attn_search_options *options, const struct toy *toy)
{
    options->end_id = draw_one_in(8) ? -1 : TOY_END;
    options->min_length = DRAW_FROM(0, 0, 1, 3, 100);
    options->no_repeat_ngram = DRAW_FROM(0, 0, 1, 2, 3);
    if (draw_one_in(2))
        options->banned = RANDOM_INTEGERS(0, toy->vocabulary - 1, draw_integer(0, 2));
    if (draw_one_in(2))
        options->prefixes = scattered_copy(RANDOM_INTEGERS(-2, 4, toy->items, draw_integer(0, 4)));
}

START_TEST(drawn_options_match_a_plain_beam_search)
{
    draw_seed(_i);
    describe_case("seed %d", _i);
    struct toy toy = {
        .items = draw_integer(1, 4),
        .vocabulary = DRAW_FROM(16, 17, 31, 70),
        .source = (uint64_t)draw_integer(0, 1 << 30),
        .gives_logits = draw_one_in(4),
        .end_bias = (float)draw_integer(0, 3),
        .keys = DRAW_FROM(0, 1, 3, 19),
    };
    int beam = DRAW_FROM(1, 2, 3, 5, 20);
    attn_search_options options = toy_options(beam, draw_integer(1, beam));
    options.max_length = draw_integer(1, 6);
    options.max_length_ratio = (float)DRAW_FROM(0, 1, 3) / 2;
    if (draw_one_in(2))
        options.source_lengths = RANDOM_INTEGERS(0, 4, toy.items);
    draw_ranking(&options, &toy);
    draw_constraints(&options, &toy);

    const attn_hypotheses *found = toy_search(&toy, &options);
    for (int32_t item = 0; item < toy.items; item++)
        assert_n_best(&toy, &options, item, found, plain_beam_search(&toy, &options, item));
}
END_TEST

/* With so few tokens, only the ban keeps n-grams from repeating. */
START_TEST(repeats_are_avoided_in_a_small_vocabulary)
{
    struct toy toy = {.items = 8, .vocabulary = 4, .source = 40, .end_bias = -8};
    attn_search_options options = toy_options(4, 4);
    options.no_repeat_ngram = 1 + _i;
    options.max_length = 30;
    const attn_hypotheses *found = toy_search(&toy, &options);
    for (int32_t item = 0; item < toy.items; item++)
        assert_n_best(&toy, &options, item, found, plain_beam_search(&toy, &options, item));
}
END_TEST

START_TEST(a_wide_beam_is_exhaustive)
{
    draw_seed(_i);
    describe_case("seed %d", _i);
    struct toy toy = {2, 4, (uint64_t)_i, .gives_logits = true, .keys = DRAW_FROM(0, 3)};
    attn_search_options options = toy_options(256, DRAW_FROM(1, 10, 256));
    options.max_length = 4;
    draw_ranking(&options, &toy);
    const attn_hypotheses *found = toy_search(&toy, &options);
    for (int32_t item = 0; item < toy.items; item++) {
        struct sequences all = exhaustive_search(&toy, &options, item);
        ck_assert_int_eq(all.count, 1 + 3 + 9 + 27 * 4);
        assert_n_best(&toy, &options, item, found, all);
    }
}
END_TEST

/* Large enough for the rows of one item to be shared among threads, and full of ties. */
START_TEST(threads_and_other_items_change_nothing)
{
    struct toy toy = {3, 9001, 7, .gives_logits = _i % 2, .end_bias = 3, .keys = 5};
    attn_search_options options = toy_options(6, 6);
    options.flags = _i / 2 ? ATTN_SEARCH_SAMPLE : 0;
    options.max_length = 5;
    options.streams = INTEGER_VECTOR(10, 11, 12);
    const attn_hypotheses *together = toy_search(&toy, &options);
    toy.threads = 2;
    const attn_hypotheses *threaded = toy_search(&toy, &options);
    for (int32_t item = 0; item < 3; item++) {
        struct toy one = toy;
        one.items = 1;
        one.source += (uint64_t)item;
        one.threads = 1 + item;
        options.streams = INTEGER_VECTOR(10 + item);
        assert_same_item(threaded, item, together, item);
        assert_same_item(toy_search(&one, &options), 0, together, item);
    }
}
END_TEST

/* A is 2, end. B is 3, 3, 3, 3, end. A second, poor hypothesis ends in between: 3, 3, end. */
static float short_and_long(int32_t length, int32_t last, int32_t token)
{
    if (length == 0)
        return token == 2 ? -0.5F : token == 3 ? -1 : -INFINITY;
    if (token == TOY_END)
        return last == 2 ? -0.5F : length == 2 ? -3 : length == 4 ? -0.125F : -INFINITY;
    return last == 3 && token == 3 && length < 4 ? -0.125F : -INFINITY;
}

START_TEST(the_exact_rule_waits_for_a_longer_winner)
{
    struct toy toy = {.items = 1, .vocabulary = 4, .script = short_and_long};
    attn_search_options options = toy_options(2, 1 + _i);
    options.stopping = ATTN_STOP_BEAM_ENDED;
    attn_hypothesis early = hypothesis_of(toy_search(&toy, &options), 0, 0);
    ASSERT_TOKENS(early, 2, TOY_END);
    ASSERT_NEAR(early.score, -1.0 / 2, 0);

    options.stopping = ATTN_STOP_EXACT;
    attn_hypothesis exact = hypothesis_of(toy_search(&toy, &options), 0, 0);
    ASSERT_TOKENS(exact, 3, 3, 3, 3, TOY_END);
    ASSERT_NEAR(exact.score, -1.5 / 5, 1e-7);
}
END_TEST

/* The model is sure of 2 2 2 2 2 end, and ending is always its second choice. */
static float knows_by_heart(int32_t length, int32_t last, int32_t token)
{
    (void)last;
    return token == (length < 5 ? 2 : TOY_END) ? -0.125F : token == TOY_END ? -8 : -16;
}

START_TEST(the_default_rule_finishes_the_leader)
{
    struct toy toy = {.items = 1, .vocabulary = 4, .script = knows_by_heart};
    attn_search_options options = toy_options(2, 1);
    options.stopping = ATTN_STOP_BEAM_ENDED;
    ASSERT_TOKENS(hypothesis_of(toy_search(&toy, &options), 0, 0), 2, TOY_END);

    options = toy_options(2, 1);
    struct run *run = run_start(&toy, &options);
    while (attn_search_rows(run->search) > 0)
        run_step(run);
    ASSERT_TOKENS(hypothesis_of(run_finish(run), 0, 0), 2, 2, 2, 2, 2, TOY_END);
    ck_assert_int_eq(run->steps, 6);
}
END_TEST

START_TEST(the_exact_rule_stops_once_nothing_can_win)
{
    struct toy toy = {.items = 1, .vocabulary = 4, .script = short_and_long};
    attn_search_options options = toy_options(2, 1);
    options.stopping = ATTN_STOP_EXACT;
    options.length_penalty = ATTN_LENGTH_NONE;
    struct run *run = run_start(&toy, &options);
    run_step(run);
    run_step(run);
    ck_assert_int_eq(attn_search_rows(run->search), 0);
    ASSERT_TOKENS(hypothesis_of(run_finish(run), 0, 0), 2, TOY_END);
}
END_TEST

START_TEST(the_limit_cuts_off_every_beam)
{
    struct toy toy = {.items = 1, .vocabulary = 9, .end_bias = -100, .keys = 6};
    attn_search_options options = toy_options(4, 4);
    options.max_length = 3;
    const attn_hypotheses *found = toy_search(&toy, &options);
    ck_assert_int_eq(attn_hypotheses_count(found, 0), 4);
    for (int32_t rank = 0; rank < 4; rank++) {
        attn_hypothesis hypothesis = hypothesis_of(found, 0, rank);
        ck_assert_int_eq(hypothesis.length, 3);
        ck_assert_int_eq(hypothesis.flags, ATTN_HYPOTHESIS_CUT_OFF);
        ck_assert_int_eq(hypothesis.source_length, 6);
        assert_as_forced(&toy, 0, hypothesis);
    }
}
END_TEST

START_TEST(the_limit_follows_the_source)
{
    static const struct {
        int max_length;
        float ratio;
        int source, limit;
    } cases[] = {{10, 2, 7, 24}, {0, 0.7F, 10, 7}, {1, 0.5F, 3, 2}, {0, 1, 0, 1}};
    struct toy toy = {.items = 1, .vocabulary = 5, .end_bias = -100};
    attn_search_options options = toy_options(1, 1);
    options.max_length = cases[_i].max_length;
    options.max_length_ratio = cases[_i].ratio;
    options.source_lengths = INTEGER_VECTOR(cases[_i].source);
    ck_assert_int_eq(hypothesis_of(toy_search(&toy, &options), 0, 0).length, cases[_i].limit);
}
END_TEST

static float ends_late(int32_t length, int32_t last, int32_t token)
{
    (void)last;
    return token == (length < 5000 ? 2 : TOY_END) ? 0 : token == TOY_END ? -INFINITY : -1;
}

START_TEST(a_huge_limit_costs_only_what_is_used)
{
    struct toy toy = {.items = 1, .vocabulary = 3, .keys = 2, .script = ends_late};
    attn_search_options options = toy_options(2, 1);
    options.max_length = INT32_MAX;
    options.max_length_ratio = 1e30F;
    options.source_lengths = INTEGER_VECTOR(INT32_MAX);
    attn_hypothesis best = hypothesis_of(toy_search(&toy, &options), 0, 0);
    ck_assert_int_eq(best.length, 5001);
    assert_as_forced(&toy, 0, best);
}
END_TEST

static float all_equal(int32_t length, int32_t last, int32_t token)
{
    (void)length, (void)last;
    return token == TOY_END ? -INFINITY : -1;
}

START_TEST(ties_go_to_the_lower_beam_then_the_lower_token)
{
    struct toy toy = {.items = 1, .vocabulary = 3, .gives_logits = _i, .script = all_equal};
    attn_search_options options = toy_options(3, 3);
    options.max_length = 2;
    const attn_hypotheses *found = toy_search(&toy, &options);
    ASSERT_TOKENS(hypothesis_of(found, 0, 0), 0, 0);
    ASSERT_TOKENS(hypothesis_of(found, 0, 1), 0, 2);
    ASSERT_TOKENS(hypothesis_of(found, 0, 2), 2, 0);
}
END_TEST

static float mostly_nan(int32_t length, int32_t last, int32_t token)
{
    (void)last;
    return token % 5 == length ? -(float)token / 8 : NAN;
}

START_TEST(nan_counts_as_impossible)
{
    struct toy toy = {.items = 1, .vocabulary = 37, .gives_logits = _i, .script = mostly_nan};
    attn_search_options options = toy_options(1, 1);
    options.end_id = -1;
    options.max_length = 5;
    attn_hypothesis best = hypothesis_of(toy_search(&toy, &options), 0, 0);
    ASSERT_TOKENS(best, 0, 1, 2, 3, 4);
    assert_as_forced(&toy, 0, best);
}
END_TEST

static float one_infinite(int32_t length, int32_t last, int32_t token)
{
    (void)last;
    return token == 2 + length ? INFINITY : 50;
}

START_TEST(an_infinite_logit_is_certain)
{
    struct toy toy = {.items = 1, .vocabulary = 20, .gives_logits = true, .script = one_infinite};
    attn_search_options options = toy_options(3, 1);
    options.flags = _i ? ATTN_SEARCH_SAMPLE : 0;
    options.max_length = 2;
    attn_hypothesis best = hypothesis_of(toy_search(&toy, &options), 0, 0);
    ASSERT_TOKENS(best, 2, 3);
    ASSERT_NEAR(best.log_probability, 0, 0);
}
END_TEST

/* After five steps mostly_nan has no token left; with every token banned, there is none at all. */
START_TEST(a_dead_end_still_gives_a_hypothesis)
{
    struct toy toy = {.items = 1, .vocabulary = 5, .gives_logits = _i % 2, .script = mostly_nan};
    attn_search_options options = toy_options(2, 1);
    options.flags = _i / 2 ? ATTN_SEARCH_SAMPLE : 0;
    options.end_id = -1;
    attn_hypothesis stuck = hypothesis_of(toy_search(&toy, &options), 0, 0);
    ASSERT_TOKENS(stuck, 0, 1, 2, 3, 4);
    ck_assert_int_eq(stuck.flags, ATTN_HYPOTHESIS_CUT_OFF);

    options.banned = INTEGER_VECTOR(0, 1, 2, 3, 4);
    attn_hypothesis empty = hypothesis_of(toy_search(&toy, &options), 0, 0);
    ck_assert_int_eq(empty.length, 0);
    ck_assert_int_eq(empty.flags, ATTN_HYPOTHESIS_CUT_OFF);
    ASSERT_NEAR(empty.score, 0, 0);
}
END_TEST

START_TEST(a_prefix_overrides_bans_and_impossible_scores)
{
    struct toy toy = {.items = 2, .vocabulary = 5, .script = mostly_nan};
    attn_search_options options = toy_options(2, 2);
    options.max_length = 3;
    options.min_length = 3;
    options.banned = INTEGER_VECTOR(0, 4);
    options.prefixes = RESHAPE(INTEGER_VECTOR(0, TOY_END, 3, 4, 4, -1), 2, 3);
    const attn_hypotheses *found = toy_search(&toy, &options);
    ck_assert_int_eq(attn_hypotheses_count(found, 0), 1);
    ASSERT_TOKENS(hypothesis_of(found, 0, 0), 0, TOY_END);
    ASSERT_TOKENS(hypothesis_of(found, 1, 0), 4, 4, 2);
    ASSERT_NEAR(hypothesis_of(found, 1, 0).score, -INFINITY, 0);
}
END_TEST

void add_tests(void)
{
    add_loop_test(drawn_options_match_a_plain_beam_search, 400);
    add_loop_test(repeats_are_avoided_in_a_small_vocabulary, 3);
    add_loop_test(a_wide_beam_is_exhaustive, 30);
    add_loop_test(threads_and_other_items_change_nothing, 4);
    add_loop_test(the_exact_rule_waits_for_a_longer_winner, 2);
    add_test(the_default_rule_finishes_the_leader);
    add_test(the_exact_rule_stops_once_nothing_can_win);
    add_test(the_limit_cuts_off_every_beam);
    add_loop_test(the_limit_follows_the_source, 4);
    add_test(a_huge_limit_costs_only_what_is_used);
    add_loop_test(ties_go_to_the_lower_beam_then_the_lower_token, 2);
    add_loop_test(nan_counts_as_impossible, 2);
    add_loop_test(an_infinite_logit_is_certain, 2);
    add_loop_test(a_dead_end_still_gives_a_hypothesis, 4);
    add_test(a_prefix_overrides_bans_and_impossible_scores);
}
