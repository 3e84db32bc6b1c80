/* A model's search, held to the same model alone and to forced decoding. */
#include "support/trials/model.h"

static attn_search_options search_with_weights(int32_t beam)
{
    DEFAULTS(search, options);
    options.flags = ATTN_SEARCH_KEEP_WEIGHTS;
    options.beam = options.n_best = beam;
    return options;
}

/* Each source's hypotheses are those it has alone, and score as their tokens do when forced. */
static attn_hypotheses *check_search(int gemm_mode, const attn_model *model,
                                     const attn_batch *batch, const attn_search_options *options)
{
    attn_context *context = new_context(gemm_mode, 2);
    double tolerance = gemm_mode == ATTN_GEMM_DETERMINISTIC ? 0 : TOLERANCE;
    attn_hypotheses *together = translate(context, model, batch, options);
    for (int32_t item = 0; item < batch->source->shape[0]; item++) {
        attn_batch pair = pair_of(batch, item);
        attn_hypotheses *alone = translate(context, model, &pair, options);
        ASSERT_NEAR(attn_hypotheses_count(together, item), attn_hypotheses_count(alone, 0), 0);
        for (int32_t rank = 0; rank < attn_hypotheses_count(alone, 0); rank++) {
            attn_hypothesis found = hypothesis_of(together, item, rank);
            assert_same_hypothesis(found, hypothesis_of(alone, 0, rank), tolerance);
            attn_tensor tokens;
            pair.target = attn_tensor_2d(&tokens, ATTN_INT32, found.tokens, 1, found.length);
            assert_same_hypothesis(found, hypothesis_of(score_pairs(context, model, &pair), 0, 0),
                                   TOLERANCE);
        }
    }
    return together;
}

START_TEST(any_model_searches_as_it_scores)
{
    draw_seed(_i);
    attn_model_options options = draw_model_options(_i < 6 ? LARGE : SMALL);
    attn_batch batch = draw_batch(&options, 3, 5);
    attn_search_options search = search_with_weights(draw_integer(1, 4));
    search.max_length = 3;
    search.max_length_ratio = 1;
    check_search(_i % GEMM_MODES, new_model(&options), &batch, &search);
}
END_TEST

/* Whether a hypothesis that leads in the end was behind another at some step. */
static bool ranks_swap(const attn_hypotheses *found, int32_t item)
{
    attn_hypothesis first = hypothesis_of(found, item, 0);
    for (int32_t rank = 1; rank < attn_hypotheses_count(found, item); rank++) {
        attn_hypothesis other = hypothesis_of(found, item, rank);
        double lead = 0;
        for (int t = 0; t < first.length && t < other.length; t++) {
            lead += first.token_scores[t] - other.token_scores[t];
            if (lead < 0)
                return true;
        }
    }
    return false;
}

START_TEST(two_sources_end_at_steps_2_and_7_while_beams_swap)
{
    attn_model_options options = plain_model_options(8, 12);
    attn_batch batch = draw_batch(&options, 2, 7);
    batch.source_lengths = INTEGER_VECTOR(2, 7);
    attn_search_options search = search_with_weights(3);
    search.max_length = 0;
    search.max_length_ratio = 1;
    search.min_length = 6;
    int swaps = 0;
    for (int model = 0; model < 10; model++) {
        const attn_hypotheses *found = check_search(_i, new_model(&options), &batch, &search);
        ASSERT_NEAR(hypothesis_of(found, 0, 0).length, 2, 0);
        ASSERT_NEAR(hypothesis_of(found, 1, 0).length, 7, 0);
        swaps += ranks_swap(found, 1);
    }
    ck_assert_int_gt(swaps, 0);
}
END_TEST

/* Gives each odd token the output row of the even one before it, but for the last bits. */
static void nearly_tie(attn_model *model)
{
    attn_parameters *parameters = attn_model_parameters(model);
    attn_tensor *weight = get_parameter(parameters, "decoder.output.weight");
    int64_t width = weight->shape[1];
    for (int64_t i = 0; i < element_count(weight); i++)
        if (i / width % 2)
            set_element(weight, i, element(weight, i - width) * (1 + 0x1p-22 * draw_real(1)));
    ASSERT_OK(attn_parameters_set(parameters, "decoder.output.weight", weight));
    ASSERT_OK(attn_parameters_set(parameters, "decoder.output.bias", ZEROS(weight->shape[0])));
}

START_TEST(a_near_tie_falls_alike_in_any_batch_on_any_threads)
{
    draw_seed(_i);
    attn_model_options options = plain_model_options(48, 300);
    options.score = _i;
    attn_model *model = new_model(&options);
    nearly_tie(model);
    attn_batch batch = draw_batch(&options, 32, 40);
    batch.source_lengths = draw_integers(32, 4, 40);
    set_element(batch.source_lengths, 13, 3);
    attn_batch line = pair_of(&batch, 13);
    attn_search_options search = search_with_weights(4);
    search.max_length_ratio = 0;
    attn_context *one = new_context(ATTN_GEMM_DETERMINISTIC, 1);
    attn_context *two = new_context(ATTN_GEMM_DETERMINISTIC, 2);
    const attn_hypotheses *alone = translate(one, model, &line, &search);
    const attn_hypotheses *others[] = {translate(two, model, &line, &search),
                                       translate(one, model, &batch, &search),
                                       translate(two, model, &batch, &search)};
    ASSERT_NEAR(hypothesis_of(alone, 0, 0).score, hypothesis_of(alone, 0, 1).score, 1e-5);
    for (int i = 0; i < COUNT_OF(others); i++)
        for (int32_t rank = 0; rank < search.n_best; rank++)
            assert_same_hypothesis(hypothesis_of(others[i], i ? 13 : 0, rank),
                                   hypothesis_of(alone, 0, rank), 0);
}
END_TEST

START_TEST(sampled_attention_ignores_the_batch)
{
    attn_model_options options = plain_model_options(8, 20);
    options.mode = ATTN_MODE_SAMPLE;
    attn_model *model = new_model(&options);
    attn_batch batch = draw_batch(&options, 4, 9), last = pair_of(&batch, 3);
    attn_search_options search = search_with_weights(2);
    search.flags |= _i ? ATTN_SEARCH_SAMPLE : 0;
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 1);
    assert_same_hypothesis(hypothesis_of(translate(context, model, &batch, &search), 3, 0),
                           hypothesis_of(translate(context, model, &last, &search), 0, 0), 0);
    assert_same_hypothesis(hypothesis_of(score_pairs(context, model, &batch), 3, 0),
                           hypothesis_of(score_pairs(context, model, &last), 0, 0), 0);
}
END_TEST

START_TEST(a_token_past_the_vocabulary_is_named)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_model_options options = plain_model_options(4, 10);
    attn_model *model = new_model(&options);
    attn_tensor *good = RESHAPE(INTEGER_VECTOR(4, 3), 1, 2),
                *bad = RESHAPE(INTEGER_VECTOR(4, 4711), 1, 2);
    attn_batch batch = {.size = sizeof batch, .source = bad, .target = good};
    attn_hypotheses *found;
    ASSERT_STATUS(attn_model_translate(context, model, &batch, NULL, &found), ATTN_INVALID_ARGUMENT,
                  "4711");
    batch = (attn_batch){.size = sizeof batch, .source = good, .target = bad};
    ASSERT_STATUS(attn_model_score(context, model, &batch, &found), ATTN_INVALID_ARGUMENT, "4711");
    ASSERT_STATUS(attn_trainer_step(context, new_trainer(model, NULL), &batch, NULL),
                  ATTN_INVALID_ARGUMENT, "4711");
    attn_embedding *embedding =
        new_embedding(&(attn_embedding_options){sizeof(attn_embedding_options), 4711, 1});
    ASSERT_STATUS(attn_embedding_forward(context, embedding, bad, ZEROS(1, 2, 1)),
                  ATTN_INVALID_ARGUMENT, "4711");
}
END_TEST

void add_tests(void)
{
    add_loop_test(any_model_searches_as_it_scores, 120);
    add_loop_test(two_sources_end_at_steps_2_and_7_while_beams_swap, GEMM_MODES);
    add_loop_test(a_near_tie_falls_alike_in_any_batch_on_any_threads, ATTN_SCORE_NONE + 1);
    add_loop_test(sampled_attention_ignores_the_batch, 2);
    add_test(a_token_past_the_vocabulary_is_named);
}
