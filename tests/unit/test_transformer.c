/* The Transformer's search against its scoring, which test_layers.c holds to float64. */
#include <math.h>
#include <stdio.h>

#include "support/trials/model.h"

static attn_search_options long_search(int32_t beam, int32_t length)
{
    DEFAULTS(search, search);
    search.flags = ATTN_SEARCH_KEEP_WEIGHTS;
    search.beam = search.n_best = beam;
    search.max_length = length;
    search.max_length_ratio = 1;
    return search;
}

/* Long enough for the lists of pointers to grow twice, with items that end apart. */
START_TEST(every_beam_has_its_own_past)
{
    attn_context *context = start_case(_i);
    attn_model_options options = draw_transformer_options(_i < 3 ? LARGE : SMALL);
    const attn_model *model = new_model(&options);
    attn_batch batch = draw_batch(&options, 3, 9);
    attn_search_options search = long_search(draw_integer(1, 3), _i % 4 ? 4 : 66);
    search.min_length = search.max_length;
    search.flags |= draw_one_in(3) ? ATTN_SEARCH_SAMPLE : 0;
    search.coverage_penalty = (float)DRAW_FROM(0, 1);
    const attn_hypotheses *found = translate(context, model, &batch, &search);
    for (int item = 0; item < 3; item++)
        for (int rank = 0; rank < search.beam; rank++) {
            attn_hypothesis hypothesis = hypothesis_of(found, item, rank);
            attn_batch pair = pair_of(&batch, item);
            attn_tensor target;
            pair.target =
                attn_tensor_2d(&target, ATTN_INT32, hypothesis.tokens, 1, hypothesis.length);
            assert_same_hypothesis(hypothesis,
                                   hypothesis_of(score_pairs(context, model, &pair), 0, 0), 1e-4);
        }
}
END_TEST

START_TEST(deterministic_bits_ignore_the_batch_and_the_threads)
{
    draw_seed(_i);
    attn_model_options options = draw_transformer_options(LARGE);
    const attn_model *model = new_model(&options);
    attn_batch batch = draw_batch(&options, 7, 14);
    attn_search_options search = long_search(3, 2);
    search.flags |= _i % 2 ? ATTN_SEARCH_SAMPLE : 0;
    attn_context *three = new_context(ATTN_GEMM_DETERMINISTIC, 3),
                 *one = new_context(ATTN_GEMM_DETERMINISTIC, 1);
    const attn_hypotheses *found = translate(three, model, &batch, &search),
                          *scored = score_pairs(three, model, &batch);
    for (int item = 0; item < 7; item++) {
        attn_batch pair = pair_of(&batch, item);
        assert_same_hypothesis(hypothesis_of(translate(one, model, &pair, &search), 0, 2),
                               hypothesis_of(found, item, 2), 0);
        assert_same_hypothesis(hypothesis_of(score_pairs(one, model, &pair), 0, 0),
                               hypothesis_of(scored, item, 0), 0);
    }
}
END_TEST

/* Half of the tokens leave the ReLUs nearly all at zero. A sentence of those skips the zeros alone,
 * and does not in the batch. */
START_TEST(skipping_zeros_changes_no_bit)
{
    draw_seed(_i);
    attn_model_options options = plain_model_options(0, 6);
    options.architecture = ATTN_ARCHITECTURE_TRANSFORMER;
    options.score = ATTN_SCORE_SCALED;
    options.flags = ATTN_MODEL_POST_NORM;
    options.embedding_dim = draw_integer(130, 200);
    options.feed_forward_dim = draw_integer(520, 700);
    attn_model *model = new_model(&options);
    attn_parameters *table = attn_model_parameters(model);
    const char *layer = "encoder.layers.0.";
    char name[80];
    attn_tensor *embedding = get_parameter(table, "encoder.embedding.weight");
    for (int token = 0; token < 6; token++)
        set_element(embedding, (int64_t)token * options.embedding_dim, token < 3 ? -1000 : 1000);
    ASSERT_OK(attn_parameters_set(table, "encoder.embedding.weight", embedding));
    snprintf(name, sizeof name, "%sself_attention.output.weight", layer);
    ASSERT_OK(attn_parameters_set(table, name, fill(get_parameter(table, name), 0)));
    snprintf(name, sizeof name, "%sself_attention.norm.weight", layer);
    ASSERT_OK(attn_parameters_set(table, name, fill(get_parameter(table, name), 1)));
    snprintf(name, sizeof name, "%sfeed_forward.input.weight", layer);
    attn_tensor *weight = get_parameter(table, name);
    for (int64_t unit = 0; unit < options.feed_forward_dim; unit++)
        set_element(weight, unit * options.embedding_dim, draw_one_in(20) ? -1 : 1);
    ASSERT_OK(attn_parameters_set(table, name, weight));
    ASSERT_OK(attn_parameters_convert(table, _i % 3));

    attn_batch batch = {.size = sizeof batch,
                        .source = RESHAPE(INTEGER_VECTOR(0, 1, 2, 3, 4, 5), 2, 3),
                        .target = RANDOM_INTEGERS(0, 5, 2, 3),
                        .source_lengths = INTEGER_VECTOR(3, 3),
                        .target_lengths = INTEGER_VECTOR(3, 3)};
    attn_batch sparse = pair_of(&batch, 0);
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 2);
    assert_same_hypothesis(hypothesis_of(score_pairs(context, model, &sparse), 0, 0),
                           hypothesis_of(score_pairs(context, model, &batch), 0, 0), 0);
}
END_TEST

START_TEST(empty_sentences_and_batches_are_served)
{
    attn_context *context = start_case(_i);
    attn_model_options options = draw_transformer_options(SMALL);
    attn_model *model = new_model(&options);
    attn_batch batch = draw_batch(&options, _i % 3, 3);
    fill((attn_tensor *)(_i % 2 ? batch.source_lengths : batch.target_lengths), 0);
    attn_search_options search = long_search(2, 3);
    const attn_hypotheses *found = translate(context, model, &batch, &search),
                          *scored = score_pairs(context, model, &batch);
    ck_assert_int_eq(attn_hypotheses_items(found), _i % 3);
    for (int item = 0; item < _i % 3; item++)
        ck_assert(
            isfinite(hypothesis_of(found, item, 0).score + hypothesis_of(scored, item, 0).score));
    ASSERT_OK(attn_trainer_backward(context, new_trainer(model, NULL), &batch, NULL));
}
END_TEST

START_TEST(the_positions_bound_sources_targets_and_searches)
{
    attn_context *context = start_case(0);
    attn_model_options options = draw_transformer_options(SMALL);
    options.max_positions = 5;
    const attn_model *model = new_model(&options);
    attn_batch batch = {.size = sizeof batch,
                        .source = RANDOM_INTEGERS(0, 3, 1, 5),
                        .target = RANDOM_INTEGERS(0, 3, 1, 6)};
    attn_search_options search = long_search(2, 50);
    search.min_length = 50;
    attn_hypothesis cut = hypothesis_of(translate(context, model, &batch, &search), 0, 0);
    ck_assert(cut.length == 5 && cut.flags == ATTN_HYPOTHESIS_CUT_OFF);

    attn_hypotheses *none;
    ASSERT_STATUS(attn_model_score(context, model, &batch, &none), ATTN_INVALID_ARGUMENT,
                  "target: sentence 0 has 6 tokens, but the model has 5 positions");
    batch.source = batch.target;
    ASSERT_STATUS(attn_model_translate(context, model, &batch, NULL, &none), ATTN_INVALID_ARGUMENT,
                  "source: sentence 0 has 6");
}
END_TEST

#define ASSERT_REFUSED(field, value, text)                                                         \
    do {                                                                                           \
        attn_model_options spoiled = options;                                                      \
        attn_model *none;                                                                          \
        spoiled.field = value;                                                                     \
        ASSERT_STATUS(attn_model_create(&spoiled, &none), ATTN_INVALID_ARGUMENT, text);            \
    } while (0)

START_TEST(options_that_do_not_fit_are_refused)
{
    attn_model_options options = plain_model_options(6, 9);
    ASSERT_REFUSED(feed_forward_dim, 8, "a Transformer's options");
    ASSERT_REFUSED(flags, ATTN_MODEL_GATED, "flags");
    ASSERT_REFUSED(architecture, 2, "architecture");
    ASSERT_REFUSED(architecture, ATTN_ARCHITECTURE_TRANSFORMER, "scaled or dot");
    options.architecture = ATTN_ARCHITECTURE_TRANSFORMER;
    options.score = ATTN_SCORE_SCALED;
    ASSERT_REFUSED(heads, 4, "4 heads");
    ASSERT_REFUSED(decoder_heads, 5, "5 heads");
    ASSERT_REFUSED(activation, ATTN_ACTIVATION_MAXOUT, "maxout");
    ASSERT_REFUSED(positions, ATTN_POSITIONS_LEARNED, "max_positions");
    ASSERT_REFUSED(position_buckets, 8, "not relative");
    ASSERT_REFUSED(norm_epsilon, NAN, "norm_epsilon");
    ASSERT_REFUSED(mode, ATTN_MODE_HARD, "soft");
}
END_TEST

void add_tests(void)
{
    add_loop_test(every_beam_has_its_own_past, 36);
    add_loop_test(deterministic_bits_ignore_the_batch_and_the_threads, 6);
    add_loop_test(skipping_zeros_changes_no_bit, 6);
    add_loop_test(empty_sentences_and_batches_are_served, 18);
    add_test(the_positions_bound_sources_targets_and_searches);
    add_test(options_that_do_not_fit_are_refused);
}
