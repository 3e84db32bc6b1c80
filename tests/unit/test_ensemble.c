/* An ensemble's scores against its members', and its search against its scores. */
#include <math.h>
#include <string.h>

#include "support/trials/model.h"

enum {
    MEMBERS = 3,
    PAIRS = 3
};

/* Of either architecture and any precision, with the vocabularies of `like`. An int8 Transformer's
 * search rounds its keys and values, which scoring does not. */
static attn_model *draw_member(const attn_model_options *like, bool *rounds_keys)
{
    attn_model_options o = (draw_one_in(2) ? draw_transformer_options : draw_model_options)(SMALL);
    o.flags &= ~(uint32_t)ATTN_MODEL_TIE_SOURCE;
    o.source_vocabulary = like->source_vocabulary;
    o.target_vocabulary = like->target_vocabulary;
    o.start_id = like->start_id;
    o.end_id = like->end_id;
    attn_model *model = new_model(&o);
    int precision = draw_integer(0, 2);
    ASSERT_OK(attn_parameters_convert(attn_model_parameters(model), precision));
    *rounds_keys |=
        precision == ATTN_PRECISION_INT8 && o.architecture == ATTN_ARCHITECTURE_TRANSFORMER;
    return model;
}

static void assert_is_mean(attn_hypothesis mean, const attn_hypothesis *members)
{
    int attending = 0;
    for (int m = 0; m < MEMBERS; m++)
        attending += members[m].weights != NULL;
    ck_assert((mean.weights != NULL) == (attending > 0));
    for (int t = 0; t < mean.length; t++) {
        double p = 0;
        for (int m = 0; m < MEMBERS; m++)
            p += exp((double)members[m].token_scores[t]) / MEMBERS;
        ck_assert_int_eq(mean.tokens[t], members->tokens[t]);
        ASSERT_NEAR(mean.token_scores[t], log(p), 1e-5);
    }
    for (int i = 0; attending && i < mean.length * mean.source_length; i++) {
        double weight = 0;
        for (int m = 0; m < MEMBERS; m++)
            weight += members[m].weights ? members[m].weights[i] / (double)attending : 0;
        ASSERT_NEAR(mean.weights[i], weight, 1e-6);
    }
}

START_TEST(it_scores_by_the_mean_and_searches_as_it_scores)
{
    draw_seed(_i);
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 2);
    attn_model_options options = plain_model_options(4, draw_integer(5, 40));
    attn_model *members[MEMBERS];
    bool rounds_keys = false;
    for (int m = 0; m < MEMBERS; m++)
        members[m] = draw_member(&options, &rounds_keys);
    const attn_model *ensemble = new_ensemble(MEMBERS, members);
    attn_batch batch = draw_batch(&options, PAIRS, 6);
    DEFAULTS(search, search);
    search.flags = ATTN_SEARCH_KEEP_WEIGHTS;
    search.beam = search.n_best = draw_integer(1, 3);
    search.max_length = 3;
    search.max_length_ratio = 1;
    const attn_hypotheses *found = translate(context, ensemble, &batch, &search);
    const attn_hypotheses *scored = score_pairs(context, ensemble, &batch);

    for (int item = 0; item < PAIRS; item++) {
        attn_batch pair = pair_of(&batch, item);
        attn_hypothesis each[MEMBERS];
        for (int m = 0; m < MEMBERS; m++)
            each[m] = hypothesis_of(score_pairs(context, members[m], &pair), 0, 0);
        assert_is_mean(hypothesis_of(scored, item, 0), each);

        attn_hypothesis last = hypothesis_of(found, item, search.beam - 1);
        assert_same_hypothesis(
            hypothesis_of(translate(context, ensemble, &pair, &search), 0, search.beam - 1), last,
            0);
        attn_tensor tokens;
        pair.target = attn_tensor_2d(&tokens, ATTN_INT32, last.tokens, 1, last.length);
        assert_same_hypothesis(last, hypothesis_of(score_pairs(context, ensemble, &pair), 0, 0),
                               rounds_keys ? 1e-2 : 1e-4);
    }
}
END_TEST

/* Its logits are the biases, whatever it reads. */
static attn_model *constant_model(const attn_tensor *biases)
{
    attn_model_options options = plain_model_options(4, 4);
    attn_model *model = new_model(&options);
    attn_parameters *table = attn_model_parameters(model);
    ASSERT_OK(attn_parameters_set(table, "decoder.output.weight", ZEROS(4, 4)));
    ASSERT_OK(attn_parameters_set(table, "decoder.output.bias", biases));
    return model;
}

START_TEST(a_forced_token_keeps_a_probability_that_would_underflow)
{
    attn_model *members[] = {constant_model(FLOAT_VECTOR(-300, 0, -900, -900)),
                             constant_model(FLOAT_VECTOR(-301, -900, 0, 0))};
    attn_batch batch = {.size = sizeof batch, .source = RANDOM_INTEGERS(0, 3, 1, 2)};
    DEFAULTS(search, search);
    search.prefixes = RESHAPE(INTEGER_VECTOR(0), 1, 1);
    attn_hypothesis best =
        hypothesis_of(translate(start_case(0), new_ensemble(2, members), &batch, &search), 0, 0);
    ASSERT_NEAR(best.token_scores[0], -300 + log((1 + exp(-1) / 2) / 2), 1e-4);
    ASSERT_NEAR(best.token_scores[1], log(0.5), 1e-6);
}
END_TEST

static void assert_refused(attn_model *first, attn_model *second, const char *text)
{
    attn_model *none;
    ASSERT_STATUS(attn_model_create_ensemble(2, (attn_model *[]){first, second}, &none),
                  ATTN_INVALID_ARGUMENT, text);
}

static attn_model *model_with(const char *asset, const char *text)
{
    attn_model_options options = plain_model_options(4, 6);
    attn_model *model = new_model(&options);
    ASSERT_OK(attn_model_set_asset(model, asset, text, strlen(text) + 1));
    return model;
}

START_TEST(members_must_give_ids_one_meaning)
{
    attn_model *plain = model_with("note", "a");
    attn_model_options options = plain_model_options(4, 7);
    assert_refused(plain, new_model(&options), "models[1]: has 7 source and 7 target tokens");
    options = plain_model_options(4, 6);
    options.end_id = 5;
    assert_refused(plain, new_model(&options), "start and end");
    assert_refused(plain, NULL, "models[1]: must not be NULL");
    assert_refused(NULL, plain, "models[0]: must not be NULL");
    assert_refused(plain, new_ensemble(1, &plain), "an ensemble itself");
    assert_refused(plain, model_with("source.vocabulary", "a"), "source.vocabulary differs");
    assert_refused(model_with("target.tokenizer", "a"), model_with("target.tokenizer", "b"),
                   "target.tokenizer differs");
    assert_refused(model_with("source.prefix", "a"), model_with("source.prefix", "b"),
                   "prefix differs");

    const attn_model *ensemble = new_ensemble(
        3, (attn_model *[]){plain, model_with("source.prefix", "p"), model_with("note", "b")});
    ck_assert_str_eq(attn_model_asset(ensemble, "note", NULL), "a");
    ck_assert_str_eq(attn_model_asset(ensemble, "source.prefix", NULL), "p");
}
END_TEST

START_TEST(it_has_the_fewest_positions_and_only_runs)
{
    attn_model_options options = draw_transformer_options(SMALL);
    options.max_positions = 9;
    attn_model *roomy = new_model(&options);
    options.max_positions = 4;
    attn_model *ensemble = new_ensemble(3, (attn_model *[]){roomy, new_model(&options), roomy});
    attn_batch batch = {.size = sizeof batch, .source = RANDOM_INTEGERS(0, 3, 1, 4)};
    DEFAULTS(search, search);
    search.min_length = 8;
    ck_assert_int_eq(
        hypothesis_of(translate(start_case(0), ensemble, &batch, &search), 0, 0).length, 4);
    ASSERT_OK(attn_model_get_options(ensemble, &options));
    ck_assert(options.architecture == ATTN_ARCHITECTURE_ENSEMBLE && options.max_positions == 4);

    attn_trainer *none;
    ASSERT_STATUS(attn_trainer_create(ensemble, NULL, &none), ATTN_INVALID_ARGUMENT, "ensemble");
    ASSERT_STATUS(attn_model_save(ensemble, "/dev/null/model"), ATTN_INVALID_ARGUMENT, "ensemble");
}
END_TEST

void add_tests(void)
{
    add_loop_test(it_scores_by_the_mean_and_searches_as_it_scores, 30);
    add_test(a_forced_token_keeps_a_probability_that_would_underflow);
    add_test(members_must_give_ids_one_meaning);
    add_test(it_has_the_fewest_positions_and_only_runs);
}
