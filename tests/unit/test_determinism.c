/* The deterministic mode gives the same bits on any number of threads and, in inference, in any
 * batch and under any padding. */
#include <math.h>

#include "support/trials/attention.h"
#include "support/trials/model.h"

static attn_context *deterministic(int32_t threads)
{
    return new_context(ATTN_GEMM_DETERMINISTIC, threads);
}

static void check_thread_counts(struct trial *trial)
{
    ASSERT_OK(run_trial(trial, deterministic(1)));
    const attn_tensor *one_thread = results_of(trial);
    const int32_t counts[] = {2, 3, 7};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        ASSERT_OK(run_trial(trial, deterministic(counts[i])));
        ASSERT_IDENTICAL(results_of(trial), one_thread);
    }
}

START_TEST(both_passes_ignore_the_thread_count)
{
    draw_seed(_i);
    check_thread_counts(trial_makers[_i % TRIAL_KINDS](deterministic(1), LARGE));
}
END_TEST

static const struct attention_sizes long_sizes[] = {
    /* score, batch, heads, queries, keys, width, value width */
    {ATTN_SCORE_SCALED, 1, 1, 1, 6000, 32, 32},  {ATTN_SCORE_SCALED, 1, 1, 250, 300, 16, 16},
    {ATTN_SCORE_DOT, 1, 4, 3, 1500, 24, 8},      {ATTN_SCORE_ADDITIVE, 1, 1, 70, 280, 16, 9},
    {ATTN_SCORE_LOCATION, 5, 1, 1, 400, 20, 20}, {ATTN_SCORE_GENERAL, 6, 2, 30, 40, 17, 33},
};

START_TEST(long_attention_ignores_the_thread_count)
{
    draw_seed(_i);
    struct trial *trial =
        attention_trial_of(deterministic(1), long_sizes[_i % COUNT_OF(long_sizes)]);
    trial->brief = !trial->outputs[1].gradient;
    check_thread_counts(trial);
}
END_TEST

START_TEST(attention_ignores_the_batch_and_the_padding)
{
    draw_seed(_i);
    struct attention_sizes n = long_sizes[_i % COUNT_OF(long_sizes)];
    n.queries = n.score == ATTN_SCORE_LOCATION ? 1 : DRAW_FROM(1, 2, 5, 40);
    int32_t length = draw_one_in(2) ? draw_integer(1, 20) : draw_integer(1, n.keys);
    attn_attention_options options = draw_attention_options(n);
    describe_case("score %d, mode %d, %d heads, %d queries, %d of %d keys", n.score, options.mode,
                  n.heads, n.queries, length, n.keys);
    attn_attention *layer = new_attention(&options);
    attn_context *context = deterministic(2);
    attn_attention_args all = {.size = sizeof all,
                               .queries = RANDOM(3, n.queries, options.query_dim),
                               .keys = RANDOM(3, n.keys, options.key_dim),
                               .values = RANDOM(3, n.keys, options.value_dim),
                               .key_lengths = INTEGER_VECTOR(length, n.keys, 1),
                               .output = ZEROS(3, n.queries, output_width_of(&options))};
    attn_attention_args alone = {.size = sizeof alone,
                                 .queries = narrow(all.queries, 0, 0, 1),
                                 .keys = narrow(narrow(all.keys, 0, 0, 1), 1, 0, length),
                                 .values = narrow(narrow(all.values, 0, 0, 1), 1, 0, length),
                                 .output = ZEROS(1, n.queries, output_width_of(&options))};
    ASSERT_OK(attn_attention_forward(context, layer, &all));
    ASSERT_OK(attn_attention_forward(context, layer, &alone));
    ASSERT_IDENTICAL(alone.output, narrow(all.output, 0, 0, 1));

    /* Nor does it matter how many queries share the call: padding them is padding too. */
    alone.queries = narrow(alone.queries, 1, 0, 1);
    alone.output = narrow(alone.output, 1, 0, 1);
    ASSERT_OK(attn_attention_forward(context, layer, &alone));
    ASSERT_IDENTICAL(alone.output, narrow(narrow(all.output, 0, 0, 1), 1, 0, 1));
}
END_TEST

START_TEST(a_models_scores_ignore_the_batch_and_the_padding)
{
    draw_seed(_i);
    attn_model_options options = draw_model_options(_i % 2 ? LARGE : SMALL);
    attn_model *model = new_model(&options);
    attn_batch batch = draw_batch(&options, 25, 23);
    /* Two threads take a part of the batch each, and three share every product. */
    const attn_hypotheses *together = score_pairs(deterministic(2 + _i / 2 % 2), model, &batch);
    attn_context *context = deterministic(1);
    for (int32_t item = 0; item < 25; item += 6) {
        attn_batch pair = pair_of(&batch, item);
        assert_same_hypothesis(hypothesis_of(score_pairs(context, model, &pair), 0, 0),
                               hypothesis_of(together, item, 0), 0);
    }
}
END_TEST

static void encode_and_return(attn_context *context, const attn_encoder *encoder,
                              attn_recurrent_args forward, attn_recurrent_backward_args backward)
{
    forward.size = sizeof forward;
    backward.size = sizeof backward;
    forward.tape = new_tape();
    ASSERT_OK(attn_encoder_forward(context, encoder, &forward));
    ASSERT_OK(attn_encoder_backward(context, encoder, forward.tape, &backward));
}

/* The batch is large enough for one direction to be paused, and to be projected in three spans. */
START_TEST(an_encoder_ignores_the_batch_and_which_direction_ends_first)
{
    enum {
        BATCH = 40,
        STEPS = 29,
        WIDTH = 144
    };
    draw_seed(_i);
    attn_encoder_options options = {
        sizeof options, ATTN_ENCODER_BIDIRECTIONAL, ATTN_CELL_GRU + _i % 3, 5, WIDTH, 1};
    attn_encoder *encoder = new_encoder(&options);
    attn_recurrent_args all = {.input = RANDOM(BATCH, STEPS, 5),
                               .lengths = draw_integers(BATCH, 1, STEPS),
                               .output = ZEROS(BATCH, STEPS, 2L * WIDTH)};
    attn_recurrent_backward_args d_all = {.output_gradient = RANDOM(BATCH, STEPS, 2L * WIDTH),
                                          .input_gradient = ZEROS(BATCH, STEPS, 5)};
    encode_and_return(deterministic(2), encoder, all, d_all);
    attn_context *context = deterministic(1);
    for (int64_t item = 0; item < BATCH; item += 13) {
        attn_recurrent_args one = {.input = narrow(all.input, 0, item, 1),
                                   .lengths = narrow(all.lengths, 0, item, 1),
                                   .output = ZEROS(1, STEPS, 2L * WIDTH)};
        attn_recurrent_backward_args d_one = {.output_gradient =
                                                  narrow(d_all.output_gradient, 0, item, 1),
                                              .input_gradient = ZEROS(1, STEPS, 5)};
        encode_and_return(context, encoder, one, d_one);
        ASSERT_IDENTICAL(one.output, narrow(all.output, 0, item, 1));
        ASSERT_CLOSE(d_one.input_gradient, doubles_of(narrow(d_all.input_gradient, 0, item, 1)),
                     1e-5);
    }
}
END_TEST

static attn_tensor *trained_weights(int index, int32_t threads)
{
    draw_seed(index);
    attn_model_options options = draw_model_options(LARGE);
    options.mode = options.score == ATTN_SCORE_NONE ? ATTN_MODE_SOFT : index % 3;
    attn_model *model = new_model(&options);
    DEFAULTS(trainer, training);
    training.embedding_dropout = training.annotation_dropout = training.readout_dropout = 0.2F;
    attn_trainer *trainer = new_trainer(model, &training);
    attn_context *context = deterministic(threads);
    for (int update = 0; update < 3; update++) {
        attn_batch batch = draw_batch(&options, 30, 8);
        ASSERT_OK(attn_trainer_step(context, trainer, &batch, NULL));
    }
    return all_parameters(attn_model_parameters(model));
}

START_TEST(training_with_dropout_ignores_the_thread_count)
{
    ASSERT_IDENTICAL(trained_weights(_i, 2 + _i % 2), trained_weights(_i, 1));
}
END_TEST

void add_tests(void)
{
    add_loop_test(both_passes_ignore_the_thread_count, 8 * TRIAL_KINDS);
    add_loop_test(long_attention_ignores_the_thread_count, 4 * COUNT_OF(long_sizes));
    add_loop_test(attention_ignores_the_batch_and_the_padding, 6 * COUNT_OF(long_sizes));
    add_loop_test(a_models_scores_ignore_the_batch_and_the_padding, 30);
    add_loop_test(an_encoder_ignores_the_batch_and_which_direction_ends_first, 3);
    add_loop_test(training_with_dropout_ignores_the_thread_count, 9);
}
