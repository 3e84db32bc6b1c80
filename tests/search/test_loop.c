/* The loop as its caller sees it: refusals, failed steps and early ends. */
#include <math.h>

#include "toy.h"

#define ASSERT_REFUSED(field, value)                                                               \
    do {                                                                                           \
        attn_search_options options = toy_options(3, 2);                                           \
        options.max_length_ratio = 0;                                                              \
        options.field = (value);                                                                   \
        assert_refused(&options, #field);                                                          \
    } while (0)

static void assert_refused(const attn_search_options *options, const char *field)
{
    attn_search *search = NULL;
    ASSERT_STATUS(attn_search_create(options, 2, 10, &search), ATTN_INVALID_ARGUMENT, field);
    ck_assert_ptr_null(search);
}

START_TEST(bad_numbers_are_named)
{
    ASSERT_REFUSED(flags, 64);
    ASSERT_REFUSED(beam, 0);
    ASSERT_REFUSED(beam, ATTN_MAX_BEAM + 1);
    ASSERT_REFUSED(n_best, 4);
    ASSERT_REFUSED(start_id, -1);
    ASSERT_REFUSED(end_id, 10);
    ASSERT_REFUSED(min_length, -1);
    ASSERT_REFUSED(max_length, 0);
    ASSERT_REFUSED(max_length_ratio, NAN);
    ASSERT_REFUSED(length_penalty, 3);
    ASSERT_REFUSED(length_alpha, INFINITY);
    ASSERT_REFUSED(stopping, 3);
    ASSERT_REFUSED(coverage_penalty, -1);
    ASSERT_REFUSED(no_repeat_ngram, -1);
    ASSERT_REFUSED(temperature, 0);
    ASSERT_REFUSED(top_k, -1);
    ASSERT_REFUSED(top_p, 0);
    ASSERT_REFUSED(top_p, 1.5F);
    ASSERT_REFUSED(attachment_dim, -1);
    ASSERT_REFUSED(repetition_penalty, -1);
    ASSERT_REFUSED(repetition_penalty, NAN);
    ASSERT_REFUSED(flags, ATTN_SEARCH_TIMES);
}
END_TEST

START_TEST(bad_tensors_and_sizes_are_named)
{
    ASSERT_REFUSED(banned, INTEGER_VECTOR(10));
    ASSERT_REFUSED(banned, FLOAT_VECTOR(1));
    ASSERT_REFUSED(end_ids, INTEGER_VECTOR(10));
    ASSERT_REFUSED(repeatable, INTEGER_VECTOR(-1));
    ASSERT_REFUSED(banned_phrases, RESHAPE(INTEGER_VECTOR(1, 10), 1, 2));
    ASSERT_REFUSED(prompts, RESHAPE(INTEGER_VECTOR(1, 2), 1, 2));
    ASSERT_REFUSED(prefixes, INTEGER_VECTOR(1, 2));
    ASSERT_REFUSED(prefixes, RESHAPE(INTEGER_VECTOR(1, 2), 1, 2));
    ASSERT_REFUSED(prefixes, RESHAPE(INTEGER_VECTOR(1, 10), 2, 1));
    ASSERT_REFUSED(streams, INTEGER_VECTOR(1));
    ASSERT_REFUSED(source_lengths, INTEGER_VECTOR(1, -1));
    assert_refused(NULL, "start_id");

    attn_search_options options = toy_options(3, 2);
    attn_search *search = NULL;
    ASSERT_STATUS(attn_search_create(&options, -1, 10, &search), ATTN_INVALID_ARGUMENT, "items");
    ASSERT_STATUS(attn_search_create(&options, INT32_MAX, 10, &search), ATTN_INVALID_ARGUMENT,
                  "items");
    ASSERT_STATUS(attn_search_create(&options, 1, 0, &search), ATTN_INVALID_ARGUMENT, "vocabulary");
}
END_TEST

static void assert_step_refused(const struct run *run, attn_search_args args, const char *text)
{
    ASSERT_STATUS(attn_search_advance(run->context, run->search, &args), ATTN_INVALID_ARGUMENT,
                  text);
}

static void try_bad_steps(const struct run *run, attn_search_args good)
{
    attn_search_args bad[6] = {good, good, good, good, good, good};
    bad[0].flags = 2;
    bad[1].scores = narrow(good.scores, 1, 0, 3);
    bad[2].attachments = NULL;
    bad[3].weights = NULL;
    bad[4].weights = ZEROS(good.scores->shape[0] + 1, run->toy->keys);
    bad[5].weights = narrow(good.weights, 1, 0, 1);
    const char *names[] = {"flags", "scores", "attachments", "weights", "weights", "weights"};
    for (int i = 0; i < (run->steps == 1 ? 5 : 6); i++) /* The first step sets the width. */
        assert_step_refused(run, bad[i], names[i]);
    attn_context_cancel(run->context);
    ASSERT_STATUS(attn_search_advance(run->context, run->search, &good), ATTN_CANCELLED, "");
    attn_context_resume(run->context);
}

START_TEST(failed_steps_and_early_finishes_change_nothing)
{
    struct toy toy = {.items = 2, .vocabulary = 12, .end_bias = 1, .keys = 3};
    attn_search_options options = toy_options(3, 3);
    options.attachment_dim = 2;
    options.coverage_penalty = 0.5F;
    struct run *run = run_start(&toy, &options);
    attn_search_args args = {0};
    while (attn_search_rows(run->search) > 0) {
        args = run_model(run);
        try_bad_steps(run, args);
        (void)run_finish(run);
        ASSERT_OK(attn_search_advance(run->context, run->search, &args));
    }
    assert_step_refused(run, args, "done");
    for (int32_t item = 0; item < toy.items; item++)
        assert_same_item(run_finish(run), item, toy_search(&toy, &options), item);
}
END_TEST

START_TEST(finishing_early_is_as_a_shorter_limit)
{
    struct toy toy = {.items = 2, .vocabulary = 12, .end_bias = -100, .keys = 3};
    attn_search_options options = toy_options(3, 2);
    struct run *run = run_start(&toy, &options);
    ck_assert_int_eq(hypothesis_of(run_finish(run), 1, 0).length, 0);
    run_step(run);
    run_step(run);
    options.max_length = 2;
    for (int32_t item = 0; item < toy.items; item++)
        assert_same_item(run_finish(run), item, toy_search(&toy, &options), item);
}
END_TEST

START_TEST(the_options_tensors_are_not_kept)
{
    struct toy toy = {.items = 1, .vocabulary = 12, .end_bias = -100};
    attn_search_options options = toy_options(3, 3);
    attn_tensor *tensors[] = {INTEGER_VECTOR(2, 4), RESHAPE(INTEGER_VECTOR(5, 6), 1, 2),
                              INTEGER_VECTOR(3)};
    options.banned = tensors[0];
    options.prefixes = tensors[1];
    options.source_lengths = tensors[2];
    const attn_hypotheses *expected = toy_search(&toy, &options);
    struct run *run = run_start(&toy, &options);
    for (int i = 0; i < COUNT_OF(tensors); i++)
        fill(tensors[i], 0);
    while (attn_search_rows(run->search) > 0)
        run_step(run);
    assert_same_item(run_finish(run), 0, expected, 0);
}
END_TEST

START_TEST(there_may_be_no_items)
{
    struct toy toy = {.items = 0, .vocabulary = 12};
    attn_search_options options = toy_options(3, 2);
    ck_assert_int_eq(attn_hypotheses_items(toy_search(&toy, &options)), 0);
}
END_TEST

START_TEST(a_missing_hypothesis_is_refused)
{
    struct toy toy = {.items = 1, .vocabulary = 12};
    attn_search_options options = toy_options(3, 2);
    const attn_hypotheses *found = toy_search(&toy, &options);
    attn_hypothesis hypothesis = {.size = sizeof hypothesis};
    ASSERT_STATUS(attn_hypotheses_get(found, 1, 0, &hypothesis), ATTN_INVALID_ARGUMENT, "item");
    ASSERT_STATUS(attn_hypotheses_get(found, 0, 2, &hypothesis), ATTN_INVALID_ARGUMENT, "rank");
    hypothesis.size = 0;
    ASSERT_STATUS(attn_hypotheses_get(found, 0, 0, &hypothesis), ATTN_INVALID_ARGUMENT, "size");
    ck_assert_int_eq(attn_hypotheses_count(found, -1), 0);
}
END_TEST

void add_tests(void)
{
    add_test(bad_numbers_are_named);
    add_test(bad_tensors_and_sizes_are_named);
    add_test(failed_steps_and_early_finishes_change_nothing);
    add_test(finishing_early_is_as_a_shorter_limit);
    add_test(the_options_tensors_are_not_kept);
    add_test(there_may_be_no_items);
    add_test(a_missing_hypothesis_is_refused);
}
