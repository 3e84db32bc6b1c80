/* A model's stored search settings, and options that are left unset. */
#include <math.h>
#include <string.h>

#include "support/trials/requests.h"

static attn_model *model_with(const char *settings)
{
    attn_model_options sizes = plain_model_options(4, 9);
    attn_model *model = new_model(&sizes);
    ASSERT_OK(attn_model_set_asset(model, "search.settings", settings, strlen(settings)));
    return model;
}

static attn_search_options unset(void)
{
    attn_search_options options;
    ASSERT_OK(attn_search_options_unset(&options, sizeof options));
    return options;
}

static attn_search_options filled(const attn_model *model, const char *prefix,
                                  attn_search_options options)
{
    ASSERT_OK(attn_model_search_options(model, prefix, &options));
    return options;
}

static const attn_hypotheses *search(const attn_model *model, const attn_search_options *options)
{
    attn_batch batch = {.size = sizeof batch, .source = RESHAPE(INTEGER_VECTOR(4, 5, 3), 1, 3)};
    return translate(new_context(ATTN_GEMM_AUTO, 1), model, &batch, options);
}

static const char tasks[] =
    "{\"num_beams\": 2, \"max_new_tokens\": 50, \"length_penalty\": 0.5, \"task_specific_params\": "
    "{\"sum\": {\"prefix\": \"sum: \", \"num_beams\": 4, \"min_length\": 30, \"max_length\": 200, "
    "\"early_stopping\": true}}}";

START_TEST(the_caller_comes_first_then_the_task_then_the_folder)
{
    const attn_model *model = model_with(tasks);
    attn_search_options o = filled(model, _i ? "sum:" : "sum: ", unset());
    ck_assert(o.beam == 4 && o.min_length == 29 && o.max_length == 199 && o.max_length_ratio == 0);
    ck_assert(o.length_alpha == 0.5F && o.stopping == ATTN_STOP_BEAM_ENDED &&
              o.top_k == ATTN_UNSET);
    o = filled(model, _i ? "sum: up" : NULL, unset());
    ck_assert(o.beam == 2 && o.min_length == ATTN_UNSET && o.max_length == 50);
    o = unset();
    o.beam = 3;
    o.max_length_ratio = 1;
    o = filled(model, "sum: ", o);
    ck_assert(o.beam == 3 && o.max_length == ATTN_UNSET);
}
END_TEST

START_TEST(an_unset_beam_is_at_least_n_best)
{
    attn_search_options options = unset();
    options.n_best = 7;
    ck_assert_int_eq(attn_hypotheses_count(search(model_with(_i ? tasks : "{}"), &options), 0), 7);
}
END_TEST

START_TEST(what_is_stored_comes_back_for_any_prefix)
{
    attn_model *model = model_with(tasks);
    attn_search_options stored = unset();
    stored.beam = 6;
    stored.min_length = 0;
    stored.max_length = 7;
    stored.max_length_ratio = _i ? 1.3F : 0;
    stored.length_penalty = ATTN_LENGTH_GNMT;
    stored.stopping = ATTN_STOP_EXACT;
    stored.coverage_penalty = 0.2F;
    stored.no_repeat_ngram = 3;
    stored.repetition_penalty = 1.25;
    ASSERT_OK(attn_model_set_search(model, &stored));
    attn_search_options o = filled(model, "sum: ", unset());
    ck_assert(o.beam == 6 && o.min_length == 0 && o.max_length == 7 && o.no_repeat_ngram == 3);
    ck_assert(o.max_length_ratio == stored.max_length_ratio && o.coverage_penalty == 0.2F);
    ck_assert(o.length_penalty == ATTN_LENGTH_GNMT && o.stopping == ATTN_STOP_EXACT);
    ck_assert(o.repetition_penalty == 1.25 && o.length_alpha == 0.5F);
    stored.top_p = 2;
    ASSERT_STATUS(attn_model_set_search(model, &stored), ATTN_INVALID_ARGUMENT, "top_p");
}
END_TEST

START_TEST(sampling_is_followed_unless_the_caller_decides)
{
    const attn_model *model = model_with("{\"do_sample\": true, \"temperature\": 0.5}");
    attn_search_options o = filled(model, NULL, unset());
    ck_assert(o.flags == ATTN_SEARCH_SAMPLE && o.beam == 1 && o.temperature == 0.5F &&
              o.top_k == 50);
    o = unset();
    o.beam = _i ? 4 : ATTN_UNSET;
    o.flags = _i ? o.flags : 0;
    ck_assert(!(filled(model, NULL, o).flags & ATTN_SEARCH_SAMPLE));
}
END_TEST

START_TEST(a_setting_that_cannot_be_followed_refuses_the_search)
{
    static const char *const cases[][2] = {
        {"{\"sequence_bias\": [[[4], 1.0]]}", "sequence_bias"},
        {"{\"encoder_no_repeat_ngram_size\": 3}", "encoder_no_repeat_ngram_size"},
        {"{\"do_sample\": true, \"typical_p\": 0.5}", "typical_p"},
        {"{\"do_sample\": true, \"num_beams\": 2}", "num_beams"},
        {"{\"num_beams\": 4, \"num_beam_groups\": 2}", "num_beam_groups"}};
    const attn_model *model = model_with(cases[_i][0]);
    attn_search_options options = unset();
    ASSERT_STATUS(attn_model_search_options(model, NULL, &options), ATTN_UNSUPPORTED, cases[_i][1]);
    options.flags |= ATTN_SEARCH_SKIP_UNSUPPORTED;
    search(model, &options);
    search(model_with("{\"typical_p\": 0.5, \"num_beam_groups\": 1, \"sequence_bias\": null}"),
           NULL);
}
END_TEST

START_TEST(a_value_of_the_wrong_kind_is_named)
{
    static const char *const cases[][2] = {{"{\"num_beams\": \"4\"}", "num_beams"},
                                           {"{\"length_penalty\": NaN}", "length_penalty"},
                                           {"{\"suppress_tokens\": [1.5]}", "suppress_tokens"},
                                           {"{\"bad_words_ids\": [4]}", "bad_words_ids"},
                                           {"[", "search.settings"}};
    attn_batch batch = {.size = sizeof batch, .source = RANDOM_INTEGERS(4, 8, 1, 3)};
    attn_hypotheses *found;
    ASSERT_STATUS(attn_model_translate(new_context(ATTN_GEMM_AUTO, 1), model_with(cases[_i][0]),
                                       &batch, NULL, &found),
                  ATTN_BAD_FILE, cases[_i][1]);
}
END_TEST

START_TEST(marians_pad_is_left_out_of_the_softmax)
{
    attn_model *model = model_with("{\"max_new_tokens\": 1}");
    attn_search_options options = unset();
    options.n_best = 9;
    ASSERT_OK(attn_model_set_asset(model, "pretrained.family", "marian", 6));
    const attn_hypotheses *found = search(model, &options);
    double sum = 0;
    ck_assert_int_eq(attn_hypotheses_count(found, 0), 8);
    for (int32_t rank = 0; rank < 8; rank++)
        sum += expf(hypothesis_of(found, 0, rank).log_probability);
    ASSERT_NEAR(sum, 1, 1e-6);
}
END_TEST

void add_tests(void)
{
    add_loop_test(the_caller_comes_first_then_the_task_then_the_folder, 2);
    add_loop_test(an_unset_beam_is_at_least_n_best, 2);
    add_loop_test(what_is_stored_comes_back_for_any_prefix, 2);
    add_loop_test(sampling_is_followed_unless_the_caller_decides, 2);
    add_loop_test(a_setting_that_cannot_be_followed_refuses_the_search, 5);
    add_loop_test(a_value_of_the_wrong_kind_is_named, 5);
    add_test(marians_pad_is_left_out_of_the_softmax);
}
