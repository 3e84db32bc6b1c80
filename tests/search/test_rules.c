/* The rules on a row's scores. tests/peers holds those that Transformers has to its results. */
#include <string.h>

#include "toy.h"

static attn_search_options greedy(int32_t limit)
{
    attn_search_options options = toy_options(1, 1);
    options.max_length = limit;
    options.max_length_ratio = 0;
    return options;
}

static attn_hypothesis best_of(float (*script)(int32_t, int32_t, int32_t),
                               const attn_search_options *options)
{
    struct toy toy = {.items = 1, .vocabulary = 6, .script = script};
    return hypothesis_of(toy_search(&toy, options), 0, 0);
}

/* The most times in a row that any run comes, by brute force. */
static int most_copies(attn_hypothesis h)
{
    int most = 1;
    for (int start = 0; start < h.length; start++) {
        for (int period = 1; start + period <= h.length; period++) {
            int copies = 1;
            while (start + (copies + 1) * period <= h.length &&
                   !memcmp(h.tokens + start, h.tokens + start + (ptrdiff_t)copies * period,
                           (size_t)period * sizeof(int32_t)))
                copies++;
            most = copies > most ? copies : most;
        }
    }
    return most;
}

/* 2 3 2 3 for ever, with 4 as the second choice. Nothing follows 4 but 2. */
static float alternates(int32_t length, int32_t last, int32_t token)
{
    (void)length;
    return token == (last == 2 ? 3 : 2) ? -0.125F : token == 4 ? -3 : -9;
}

/* The same, but after 4 it says 5 and ends. */
static float recovers(int32_t length, int32_t last, int32_t token)
{
    if (last == 4 || last == 5)
        return token == (last == 4 ? 5 : TOY_END) ? -0.125F : -9;
    return alternates(length, last, token);
}

START_TEST(a_loop_is_turned_before_its_fourth_copy)
{
    attn_search_options options = greedy(40);
    ck_assert_int_eq(best_of(recovers, &options).flags, ATTN_HYPOTHESIS_CUT_OFF);
    options.flags = ATTN_SEARCH_BREAK_LOOPS;
    attn_hypothesis h = best_of(recovers, &options);
    ASSERT_TOKENS(h, 2, 3, 2, 3, 2, 3, 2, 4, 5, TOY_END);
    ck_assert_int_eq(h.flags, ATTN_HYPOTHESIS_LOOPED);
}
END_TEST

START_TEST(a_second_loop_ends_the_answer_unless_it_is_too_short)
{
    attn_search_options options = greedy(40);
    options.flags = ATTN_SEARCH_BREAK_LOOPS;
    attn_hypothesis h = best_of(alternates, &options);
    ASSERT_TOKENS(h, 2, 3, 2, 3, 2, 3, 2, 4, 2, 3, 2, 3, 2, 3, 2, TOY_END);
    ck_assert_int_eq(h.flags, ATTN_HYPOTHESIS_LOOPED);
    options.min_length = 20;
    h = best_of(alternates, &options);
    ck_assert_int_eq(h.length, 24);
    ck_assert_int_eq(most_copies(h), 3);
}
END_TEST

START_TEST(harmless_tokens_repeat_for_longer_but_not_for_ever)
{
    attn_search_options options = greedy(99);
    options.flags = ATTN_SEARCH_BREAK_LOOPS;
    options.repeatable = INTEGER_VECTOR(3, 2);
    attn_hypothesis h = best_of(recovers, &options);
    ck_assert_int_eq(h.length, 34);
    ck_assert_int_eq(h.tokens[31], 4);
    options.repeatable = INTEGER_VECTOR(3);
    ck_assert_int_eq(best_of(recovers, &options).length, 10);
}
END_TEST

START_TEST(no_search_loops_and_a_greedy_one_without_a_loop_is_unchanged)
{
    int changed = 0;
    for (int seed = 0; seed < 150; seed++) {
        struct toy toy = {.items = 1,
                          .vocabulary = 3,
                          .source = (uint64_t)seed,
                          .gives_logits = true,
                          .end_bias = -3};
        attn_search_options options = greedy(24);
        options.beam = _i == 1 ? 3 : 1;
        options.flags = _i == 2 ? ATTN_SEARCH_SAMPLE : 0;
        attn_hypothesis free = hypothesis_of(toy_search(&toy, &options), 0, 0);
        options.flags |= ATTN_SEARCH_BREAK_LOOPS;
        attn_hypothesis ruled = hypothesis_of(toy_search(&toy, &options), 0, 0);
        ck_assert_int_le(most_copies(ruled), 3);
        changed += most_copies(free) > 3;
        if (_i == 0)
            ck_assert_int_eq(!!(ruled.flags & ATTN_HYPOTHESIS_LOOPED), most_copies(free) > 3);
        if (_i == 0 && most_copies(free) <= 3)
            assert_tokens(ruled, free.length, free.tokens);
    }
    ck_assert(changed > 10 && changed < 140);
}
END_TEST

/* A model that can only say 5. */
START_TEST(a_source_that_repeats_allows_as_much)
{
    DEFAULTS(model, sizes);
    sizes.source_vocabulary = sizes.target_vocabulary = 9;
    sizes.embedding_dim = sizes.encoder_dim = sizes.readout_dim = 4;
    attn_model *model = new_model(&sizes);
    ASSERT_OK(attn_parameters_set(attn_model_parameters(model), "decoder.output.bias",
                                  FLOAT_VECTOR(0, 0, 0, 20, 0, 40, 0, 0, 0)));
    DEFAULTS(search, options);
    options.beam = 1;
    options.flags = ATTN_SEARCH_BREAK_LOOPS;
    attn_batch batch = {
        .size = sizeof batch,
        .source = RESHAPE(
            INTEGER_VECTOR(4, 6, 7, 6, 7, 6, 7, 8, 8, 3, 4, 6, 7, 6, 7, 6, 7, 6, 7, 3), 2, 10)};
    const attn_hypotheses *found =
        translate(new_context(ATTN_GEMM_AUTO, 1), model, &batch, &options);
    ck_assert_int_eq(most_copies(hypothesis_of(found, 0, 0)), 3);
    ck_assert_int_eq(most_copies(hypothesis_of(found, 1, 0)), 8);
}
END_TEST

START_TEST(a_banned_phrase_loses_only_its_last_token)
{
    attn_search_options options = greedy(9);
    options.banned_phrases = RESHAPE(INTEGER_VECTOR(-1, 2, 2, 3, 2, 3, 0, -1, 2), 3, 3);
    ASSERT_TOKENS(best_of(recovers, &options), 2, 3, 2, 4, 5, TOY_END);
}
END_TEST

START_TEST(any_end_token_ends_once_it_may)
{
    attn_search_options options = greedy(9);
    options.end_ids = INTEGER_VECTOR(3);
    attn_hypothesis h = best_of(recovers, &options);
    ASSERT_TOKENS(h, 2, 3);
    ck_assert_int_eq(h.flags, 0);
    options.min_length = 2;
    ASSERT_TOKENS(best_of(recovers, &options), 2, 4, 5, TOY_END);
}
END_TEST

START_TEST(a_prompt_is_certain_and_a_prefix_is_not)
{
    attn_search_options options = greedy(9);
    options.length_penalty = ATTN_LENGTH_NONE;
    options.prompts = RESHAPE(INTEGER_VECTOR(0, 0), 1, 2);
    options.prefixes = RESHAPE(INTEGER_VECTOR(4), 1, 1);
    attn_hypothesis h = best_of(recovers, &options);
    ASSERT_TOKENS(h, 0, 0, 4, 5, TOY_END);
    ASSERT_NEAR(h.token_scores[1], 0, 0);
    ASSERT_NEAR(h.score, -3.25, 0);
}
END_TEST

/* 2 comes again at -0.125 * 32, which is below 4's -3. */
START_TEST(a_penalty_ranks_but_leaves_the_scores_the_models)
{
    attn_search_options options = greedy(9);
    options.repetition_penalty = 32;
    options.length_penalty = ATTN_LENGTH_NONE;
    ASSERT_TOKENS(best_of(recovers, &options), 2, 3, 4, 5, TOY_END);
    options.repetition_penalty = 2;
    options.max_length = 3;
    attn_hypothesis h = best_of(recovers, &options);
    ASSERT_NEAR(h.log_probability, -0.375, 0);
    ASSERT_NEAR(h.score, -0.5, 0);
}
END_TEST

void add_tests(void)
{
    add_test(a_loop_is_turned_before_its_fourth_copy);
    add_test(a_second_loop_ends_the_answer_unless_it_is_too_short);
    add_test(harmless_tokens_repeat_for_longer_but_not_for_ever);
    add_loop_test(no_search_loops_and_a_greedy_one_without_a_loop_is_unchanged, 3);
    add_test(a_source_that_repeats_allows_as_much);
    add_test(a_banned_phrase_loses_only_its_last_token);
    add_test(any_end_token_ends_once_it_may);
    add_test(a_prompt_is_certain_and_a_prefix_is_not);
    add_test(a_penalty_ranks_but_leaves_the_scores_the_models);
}
