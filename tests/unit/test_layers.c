/* Every layer and the model, forward and backward, against float64, over drawn options, sizes,
 * layouts, GEMM modes and thread counts. */
#include "support/trials/attention.h"
#include "support/trials/model.h"

/* A loop test's first cases are large, and the rest small. */
static struct trial *check_case(trial_maker *make, int index, int large_cases)
{
    attn_context *context = start_case(index);
    struct trial *trial = make(context, index < large_cases ? LARGE : SMALL);
    check_trial(trial, context);
    return trial;
}

START_TEST(linear)
{
    check_case(linear_trial, _i, 18);
}
END_TEST

START_TEST(norm)
{
    check_case(norm_trial, _i, 12);
}
END_TEST

START_TEST(embedding)
{
    check_case(embedding_trial, _i, 6);
}
END_TEST

START_TEST(cell)
{
    check_case(cell_trial, _i, 15);
}
END_TEST

START_TEST(encoder)
{
    check_case(encoder_trial, _i, 15);
}
END_TEST

START_TEST(attention)
{
    check_case(attention_trial, _i, 30);
}
END_TEST

static const struct attention_sizes tiled_sizes[] = {
    /* score, batch, heads, queries, keys, width, value width */
    {ATTN_SCORE_SCALED, 1, 1, 203, 261, 9, 5},   {ATTN_SCORE_SCALED, 1, 1, 301, 301, 5, 7},
    {ATTN_SCORE_DOT, 1, 2, 19, 1031, 7, 3},      {ATTN_SCORE_SCALED, 1, 1, 1, 9001, 33, 17},
    {ATTN_SCORE_SCALED, 2, 4, 1, 2500, 8, 9},    {ATTN_SCORE_SCALED, 1, 1, 14, 37, 300, 270},
    {ATTN_SCORE_GENERAL, 2, 1, 3, 1100, 6, 20},  {ATTN_SCORE_DOT, 1, 2, 450, 11, 17, 16},
    {ATTN_SCORE_ADDITIVE, 1, 1, 205, 40, 3, 4},  {ATTN_SCORE_ADDITIVE, 1, 1, 5, 1030, 5, 3},
    {ATTN_SCORE_ADDITIVE, 2, 1, 3, 21, 259, 11}, {ATTN_SCORE_LOCATION, 2, 1, 1, 1100, 7, 5},
};

START_TEST(attention_across_tiles)
{
    attn_context *context = start_case(_i);
    struct attention_sizes sizes = tiled_sizes[_i / GEMM_MODES % COUNT_OF(tiled_sizes)];
    check_trial(attention_trial_of(context, sizes), context);
}
END_TEST

START_TEST(decoder)
{
    check_case(decoder_trial, _i, 15);
}
END_TEST

START_TEST(model)
{
    struct model_trial *trial = (struct model_trial *)check_case(model_trial, _i, 9);
    double cross_entropy = 0, tokens = 0;
    for (int64_t i = 0; i < element_count(trial->scores->tensor); i++) {
        cross_entropy -= trial->scores->values[i];
        tokens += trial->scores->values[i] != 0;
    }
    ASSERT_NEAR(trial->report.tokens, tokens, 0);
    ASSERT_NEAR(trial->report.loss, trial->base.loss, TOLERANCE * tokens);
    ASSERT_NEAR(trial->report.cross_entropy, cross_entropy, TOLERANCE * tokens);
}
END_TEST

START_TEST(transformer)
{
    check_case(transformer_trial, _i, 3);
}
END_TEST

void add_tests(void)
{
    add_loop_test(linear, 180);
    add_loop_test(norm, 60);
    add_loop_test(embedding, 30);
    add_loop_test(cell, 120);
    add_loop_test(encoder, 180);
    add_loop_test(attention, 750);
    add_loop_test(attention_across_tiles, 2 * GEMM_MODES * COUNT_OF(tiled_sizes));
    add_loop_test(decoder, 450);
    add_loop_test(model, 210);
    add_loop_test(transformer, 90);
}
