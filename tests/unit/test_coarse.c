/* What an int8 search leaves out for speed, against scoring, which leaves out nothing. */
#include <math.h>

#include "support/trials/requests.h"

enum {
    VOCABULARY = 31001,
    WIDTH = 136
};

/* Large enough for the coarse pass. A few tokens stand out at each step, and the rows of the output
 * layer share a mean and have uneven columns, as trained ones do. */
static attn_model *large_model(bool is_transformer)
{
    attn_model_options sizes = plain_model_options(WIDTH, VOCABULARY);
    sizes.source_vocabulary = SERVED_VOCABULARY;
    sizes.architecture = is_transformer;
    sizes.score = is_transformer ? ATTN_SCORE_SCALED : sizes.score;
    attn_model *model = new_model(&sizes);
    attn_tensor *output = RANDOM(VOCABULARY, WIDTH);
    float *w = output->data;
    for (int i = 0; i < VOCABULARY * WIDTH; i++)
        w[i] = w[i] * (i % WIDTH % 17 ? 0.8F : 4) + (float)(i % WIDTH % 3);
    ASSERT_OK(attn_parameters_set(attn_model_parameters(model), "decoder.output.weight", output));
    ASSERT_OK(attn_parameters_convert(attn_model_parameters(model), ATTN_PRECISION_INT8));
    return model;
}

static attn_hypothesis scored(attn_context *context, const attn_model *model,
                              const attn_tensor *source, attn_hypothesis found)
{
    attn_tensor target;
    attn_batch pair = {.size = sizeof pair,
                       .source = source,
                       .target =
                           attn_tensor_2d(&target, ATTN_INT32, found.tokens, 1, found.length)};
    return hypothesis_of(score_pairs(context, model, &pair), 0, 0);
}

static attn_search_options search_of(int32_t beam, int32_t length)
{
    attn_search_options options = plain_order(1, length)->search;
    options.beam = options.n_best = beam;
    return options;
}

/* The last step of a search, as here the only one, is exact. The bans take its best tokens away, so
 * that the next come up from among the estimates. Those are near ties, which may fall otherwise. */
START_TEST(the_first_tokens_are_those_of_the_full_product)
{
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 2);
    const attn_model *model = large_model(_i);
    for (int trial = 0; trial < 12; trial++) {
        attn_batch batch = {.size = sizeof batch, .source = RANDOM_INTEGERS(4, 20, 1, 6)};
        attn_search_options all = search_of(64, 1), greedy = search_of(1, 2);
        const attn_hypotheses *exact = translate(context, model, &batch, &all);
        int bans = trial % 3 * 30;
        attn_tensor *banned = new_tensor(ATTN_INT32, SHAPE(bans));
        for (int i = 0; i < bans; i++)
            set_element(banned, i, hypothesis_of(exact, 0, i).tokens[0]);
        greedy.banned = banned;
        attn_hypothesis found = hypothesis_of(translate(context, model, &batch, &greedy), 0, 0);
        int32_t rank = bans;
        while (hypothesis_of(exact, 0, rank).tokens[0] != found.tokens[0])
            rank++;
        ck_assert_int_le(rank, bans ? bans + 5 : 0);
        ASSERT_NEAR(found.token_scores[0], hypothesis_of(exact, 0, rank).token_scores[0], 0.1);
    }
}
END_TEST

START_TEST(a_beam_scores_as_forced_and_follows_new_weights)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 2);
    attn_model *model = large_model(_i);
    attn_search_options options = search_of(4, 9);
    for (int round = 0; round < 2; round++) {
        /* The second source is long enough to have its keys and values in int8. */
        attn_batch batch = {.size = sizeof batch,
                            .source = RANDOM_INTEGERS(4, 20, 1, round ? 150 : 6)};
        attn_hypothesis found = hypothesis_of(translate(context, model, &batch, &options), 0, 0);
        assert_same_hypothesis(
            found,
            (attn_hypothesis){.length = found.length,
                              .tokens = found.tokens,
                              .log_probability = found.log_probability,
                              .token_scores =
                                  scored(context, model, batch.source, found).token_scores},
            0.25);
        ASSERT_OK(attn_parameters_set(attn_model_parameters(model), "decoder.output.weight",
                                      RANDOM(VOCABULARY, WIDTH)));
    }
}
END_TEST

/* The output layer ignores one feature, so its size must not matter. */
START_TEST(an_outlier_in_the_last_state_changes_no_choice)
{
#ifdef __aarch64__
    SKIP("this processor lacks a coarse pass, and may multiply bytes throughout");
#endif
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 1);
    attn_model *model = large_model(true);
    attn_parameters *table = attn_model_parameters(model);
    attn_tensor *output = RANDOM(VOCABULARY, WIDTH), *bias = ZEROS(WIDTH);
    for (int64_t row = 0; row < VOCABULARY; row++)
        set_element(output, row * WIDTH, 0);
    ASSERT_OK(attn_parameters_set(table, "decoder.output.weight", output));
    attn_batch batch = {.size = sizeof batch, .source = RANDOM_INTEGERS(4, 20, 12, 6)};
    attn_search_options greedy = search_of(1, 2);
    const attn_hypotheses *found[2];
    for (int i = 0; i < 2; i++) {
        set_element(bias, 0, 100 * i);
        ASSERT_OK(attn_parameters_set(table, "decoder.norm.bias", bias));
        found[i] = translate(context, model, &batch, &greedy);
    }
    for (int item = 0; item < 12; item++)
        ck_assert_int_eq(hypothesis_of(found[1], item, 0).tokens[0],
                         hypothesis_of(found[0], item, 0).tokens[0]);
}
END_TEST

START_TEST(each_request_keeps_its_bits)
{
    const attn_model *model = large_model(_i);
    struct order *orders = draw_orders(new_context(ATTN_GEMM_DETERMINISTIC, 1), model, 10);
    attn_engine *engine = new_engine(model, NULL);
    for (int i = 0; i < 10; i++)
        ASSERT_OK(submit_order(engine, &orders[i]));
    drain(new_context(ATTN_GEMM_DETERMINISTIC, 2), engine);
    for (int i = 0; i < 10; i++)
        assert_as_alone(&orders[i]);
}
END_TEST

/* Greedy search penalizes a logit by its sign, which the estimates' offset must not change. */
START_TEST(a_penalty_sees_the_true_logits)
{
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 1);
    const attn_model *model = large_model(true);
    for (int trial = 0; trial < 8; trial++) {
        attn_batch batch = {.size = sizeof batch, .source = RANDOM_INTEGERS(4, 20, 1, 6)};
        attn_search_options options = search_of(1, 7);
        options.repetition_penalty = 1.2;
        attn_hypothesis found = hypothesis_of(translate(context, model, &batch, &options), 0, 0);
        options.flags = ATTN_SEARCH_SAMPLE; /* Which takes the full product. */
        options.top_k = 1;
        attn_hypothesis exact = hypothesis_of(translate(context, model, &batch, &options), 0, 0);
        assert_same_hypothesis(found, exact, 0.1);
    }
}
END_TEST

static int32_t note_first_report(void *user, int32_t item, const int32_t *tokens, int32_t count)
{
    int32_t *sure = user;
    (void)item;
    (void)tokens;
    *sure = *sure < 0 ? count : *sure;
    return 0;
}

/* The first token is sure, so its rivals are dropped, unless more than the best is asked for. */
START_TEST(only_int8_drops_hypotheses_that_are_far_behind)
{
    attn_model_options sizes = plain_model_options(4, SERVED_VOCABULARY);
    attn_model *model = new_model(&sizes);
    attn_tensor *bias = ZEROS(SERVED_VOCABULARY);
    set_element(bias, 7, 12);
    ASSERT_OK(attn_parameters_set(attn_model_parameters(model), "decoder.output.bias", bias));
    ASSERT_OK(attn_parameters_convert(attn_model_parameters(model),
                                      _i == 0 ? ATTN_PRECISION_FLOAT32 : ATTN_PRECISION_INT8));
    attn_search_options options = search_of(3, 4);
    options.n_best = _i == 1 ? 2 : 1;
    int32_t sure = -1;
    options.progress = note_first_report;
    options.user = &sure;
    attn_batch batch = {.size = sizeof batch, .source = RANDOM_INTEGERS(4, 20, 1, 6)};
    ck_assert_int_eq(
        hypothesis_of(translate(new_context(ATTN_GEMM_AUTO, 1), model, &batch, &options), 0, 0)
            .tokens[3],
        7);
    ck_assert_int_eq(sure, _i == 2);
}
END_TEST

void add_tests(void)
{
    add_loop_test(the_first_tokens_are_those_of_the_full_product, 2);
    add_loop_test(a_beam_scores_as_forced_and_follows_new_weights, 2);
    add_loop_test(each_request_keeps_its_bits, 2);
    add_loop_test(only_int8_drops_hypotheses_that_are_far_behind, 3);
    add_test(an_outlier_in_the_last_state_changes_no_choice);
    add_test(a_penalty_sees_the_true_logits);
}
