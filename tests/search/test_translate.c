/* The search inside a real model, against forced scoring of the same tokens. */
#include <math.h>
#include <string.h>

#include "toy.h"

enum {
    END = 3
};

static attn_model *drawn_model(int32_t vocabulary, int32_t width, int32_t wiring)
{
    DEFAULTS(model, options);
    options.source_vocabulary = options.target_vocabulary = vocabulary;
    options.embedding_dim = options.encoder_dim = options.readout_dim = width;
    options.wiring = wiring;
    return new_model(&options);
}

static attn_search_options model_options(int32_t beam, int32_t n_best)
{
    attn_search_options options = toy_options(beam, n_best);
    options.start_id = options.end_id = -1;
    options.flags = ATTN_SEARCH_KEEP_WEIGHTS;
    return options;
}

static attn_hypotheses *decode(attn_context *context, const attn_model *model,
                               const attn_tensor *source, const attn_tensor *lengths,
                               const attn_search_options *options)
{
    attn_batch batch = {.size = sizeof batch, .source = source, .source_lengths = lengths};
    return translate(context, model, &batch, options);
}

static attn_hypothesis force(attn_context *context, const attn_model *model,
                             const attn_tensor *source, const int32_t *tokens, int32_t length)
{
    attn_tensor target;
    attn_batch batch = {.size = sizeof batch, .source = source};
    batch.target = attn_tensor_2d(&target, ATTN_INT32, tokens, 1, length);
    return hypothesis_of(score_pairs(context, model, &batch), 0, 0);
}

static const attn_tensor *source_of(const attn_tensor *sources, const attn_tensor *lengths,
                                    int item)
{
    return narrow(narrow(sources, 0, item, 1), 1, 0, (int64_t)element(lengths, item));
}

static void assert_as_scored(attn_hypothesis found, attn_hypothesis forced)
{
    ASSERT_NEAR(found.log_probability, forced.log_probability, 1e-4);
    ASSERT_NEAR(found.source_length, forced.source_length, 0);
    for (int32_t i = 0; i < found.length; i++)
        ASSERT_NEAR(found.token_scores[i], forced.token_scores[i], 2e-5);
    for (int32_t i = 0; i < found.length * found.source_length; i++)
        ASSERT_NEAR(found.weights[i], forced.weights[i], 2e-5);
}

/* The first source is done at step 2 by its prefix, and the second at step 7 by its limit. */
START_TEST(sources_that_end_apart_are_as_each_alone)
{
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 1);
    const attn_model *model = drawn_model(11, 8, _i);
    const attn_tensor *sources = RANDOM_INTEGERS(4, 10, 2, 7);
    const attn_tensor *lengths = INTEGER_VECTOR(3, 7);
    const attn_tensor *prefixes = RESHAPE(INTEGER_VECTOR(5, END, -1, -1), 2, 2);
    attn_search_options options = model_options(3, 3);
    options.min_length = 6;
    options.max_length = 0;
    options.max_length_ratio = 1;
    options.prefixes = prefixes;
    const attn_hypotheses *together = decode(context, model, sources, lengths, &options);
    ck_assert_int_eq(hypothesis_of(together, 0, 0).length, 2);
    ck_assert_int_eq(hypothesis_of(together, 1, 2).length, 7);
    for (int item = 0; item < 2; item++) {
        const attn_tensor *source = source_of(sources, lengths, item);
        options.prefixes = narrow(prefixes, 0, item, 1);
        assert_same_item(decode(context, model, source, NULL, &options), 0, together, item);
        for (int32_t rank = 0; rank < attn_hypotheses_count(together, item); rank++) {
            attn_hypothesis found = hypothesis_of(together, item, rank);
            assert_as_scored(found, force(context, model, source, found.tokens, found.length));
        }
    }
}
END_TEST

START_TEST(a_wide_beam_finds_what_scoring_every_target_does)
{
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 1);
    const attn_model *model = drawn_model(4, 8, _i);
    const attn_tensor *source = RANDOM_INTEGERS(0, 3, 1, 5);
    attn_search_options options = model_options(64, 64);
    options.max_length = 3;
    options.max_length_ratio = 0;
    const attn_hypotheses *found = decode(context, model, source, NULL, &options);
    ck_assert_int_eq(attn_hypotheses_count(found, 0), 1 + 3 + 9 * 4);

    bool seen[5 * 5 * 5] = {0};
    double previous = 0;
    for (int32_t rank = 0; rank < attn_hypotheses_count(found, 0); rank++) {
        attn_hypothesis hypothesis = hypothesis_of(found, 0, rank);
        int code = 0;
        for (int32_t i = 0; i < hypothesis.length; i++) {
            bool is_last = i + 1 == hypothesis.length;
            ck_assert(i == 2 || is_last == (hypothesis.tokens[i] == END));
            code = 5 * code + hypothesis.tokens[i] + 1;
        }
        ck_assert(!seen[code]);
        seen[code] = true;
        attn_hypothesis forced =
            force(context, model, source, hypothesis.tokens, hypothesis.length);
        assert_as_scored(hypothesis, forced);
        double mean = (double)forced.log_probability / forced.length;
        ASSERT_NEAR(hypothesis.score, mean, 1e-4);
        ck_assert(mean <= previous + 1e-4);
        previous = mean;
    }
}
END_TEST

/* Every token gets a twin whose output weights differ in their last bits. */
static void make_near_ties(attn_model *model, int64_t vocabulary, int64_t width)
{
    attn_parameters *table = attn_model_parameters(model);
    attn_tensor *weight = ZEROS(vocabulary, width);
    ASSERT_OK(attn_parameters_get(table, "decoder.output.weight", weight));
    float *values = weight->data;
    for (int64_t i = 0; i < vocabulary * width; i++) {
        if (i / width % 2)
            values[i] = nextafterf(values[i - width], draw_real(10));
    }
    ASSERT_OK(attn_parameters_set(table, "decoder.output.weight", weight));
    ASSERT_OK(attn_parameters_set(table, "decoder.output.bias", ZEROS(vocabulary)));
}

START_TEST(a_near_tie_falls_the_same_way_in_any_company)
{
    attn_model *model = drawn_model(4000, 48, ATTN_WIRING_BAHDANAU);
    make_near_ties(model, 4000, 48);
    const attn_tensor *sources = RANDOM_INTEGERS(4, 3999, 32, 20);
    attn_tensor *lengths = RANDOM_INTEGERS(5, 20, 32);
    set_element(lengths, 13, 4);
    attn_search_options options = model_options(5, 5);
    options.flags |= _i ? ATTN_SEARCH_SAMPLE : 0;
    options.max_length = 4;
    options.max_length_ratio = 0.25F;
    const attn_tensor *source = source_of(sources, lengths, 13);
    const attn_hypotheses *alone =
        decode(new_context(ATTN_GEMM_DETERMINISTIC, 1), model, source, NULL, &options);
    for (int threads = 1; threads <= 2; threads++) {
        attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, threads);
        assert_same_item(decode(context, model, source, NULL, &options), 0, alone, 0);
        assert_same_item(decode(context, model, sources, lengths, &options), 13, alone, 0);
    }
}
END_TEST

START_TEST(coverage_works_without_keeping_the_weights)
{
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 1);
    const attn_model *model = drawn_model(11, 8, ATTN_WIRING_BAHDANAU);
    const attn_tensor *source = RANDOM_INTEGERS(4, 10, 1, 30);
    attn_search_options options = model_options(3, 1);
    options.flags = 0;
    options.max_length_ratio = 0;
    options.coverage_penalty = 0.5F;
    attn_hypothesis best = hypothesis_of(decode(context, model, source, NULL, &options), 0, 0);
    ck_assert_ptr_null(best.weights);

    attn_hypothesis forced = force(context, model, source, best.tokens, best.length);
    double expected = (double)forced.log_probability / forced.length;
    for (int32_t key = 0; key < 30; key++) {
        double total = 0;
        for (int32_t i = 0; i < forced.length; i++)
            total += forced.weights[i * 30 + key];
        expected += 0.5 * log(fmin(1, total));
    }
    ASSERT_NEAR(best.score, expected, 1e-3);
}
END_TEST

/* Outside the deterministic mode, a beam's annotations are multiplied beforehand. Forced scoring
 * computes the contexts.  */
START_TEST(a_beam_over_folded_annotations_scores_as_forced)
{
    attn_context *context = new_context(_i % 5 ? ATTN_GEMM_AUTO : ATTN_GEMM_BLAS, 1 + _i % 2);
    DEFAULTS(model, layout);
    layout.source_vocabulary = layout.target_vocabulary = 11;
    layout.embedding_dim = 5;
    layout.encoder_dim = 9;
    layout.readout_dim = 7;
    layout.wiring = _i % 2 ? ATTN_WIRING_CONDITIONAL : ATTN_WIRING_BAHDANAU;
    layout.readout_activation = _i / 2 % 4;
    layout.cell =
        (const int32_t[]){ATTN_CELL_GRU, ATTN_CELL_LSTM, ATTN_CELL_GRU_RESET_BEFORE}[_i % 3];
    layout.decoder_layers = 1 + _i / 8 % 2;
    layout.score = _i % 7 == 3   ? ATTN_SCORE_LOCATION
                   : _i % 7 == 5 ? ATTN_SCORE_DOT
                                 : ATTN_SCORE_ADDITIVE;
    layout.mode = _i % 11 == 4 ? ATTN_MODE_HARD : ATTN_MODE_SOFT;
    const attn_model *model = new_model(&layout);
    const attn_tensor *sources = RANDOM_INTEGERS(4, 10, 3, 6);
    const attn_tensor *lengths = INTEGER_VECTOR(4, 1, 6);
    attn_search_options options = model_options(3, 3);
    options.max_length = 6;
    const attn_hypotheses *found = decode(context, model, sources, lengths, &options);
    for (int item = 0; item < 3; item++) {
        ck_assert_int_eq(attn_hypotheses_count(found, item), 3);
        for (int32_t rank = 0; rank < 3; rank++) {
            attn_hypothesis h = hypothesis_of(found, item, rank);
            assert_as_scored(
                h, force(context, model, source_of(sources, lengths, item), h.tokens, h.length));
        }
    }
}
END_TEST

struct told {
    int32_t tokens[3][64], counts[3];
    int calls, last_call, partial;
};

static int32_t tell(void *user, int32_t item, const int32_t *tokens, int32_t count)
{
    struct told *told = user;
    ck_assert_int_ge(count, told->counts[item]);
    ck_assert_mem_eq(tokens, told->tokens[item], (size_t)told->counts[item] * sizeof *tokens);
    memcpy(told->tokens[item], tokens, (size_t)count * sizeof *tokens);
    told->partial += told->counts[item] > 0 && count > told->counts[item];
    told->counts[item] = count;
    return ++told->calls == told->last_call;
}

START_TEST(progress_grows_into_the_best_hypothesis)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 2);
    const attn_model *model = drawn_model(11, 8, 0);
    attn_batch batch = {.size = sizeof batch,
                        .source = RANDOM_INTEGERS(4, 10, 3, 7),
                        .source_lengths = INTEGER_VECTOR(3, 7, 1)};
    struct told told = {0};
    attn_search_options options = model_options(1 + _i, 1);
    options.min_length = 11;
    options.progress = tell;
    options.user = &told;
    const attn_hypotheses *found = translate(context, model, &batch, &options);
    for (int32_t item = 0; item < 3; item++)
        assert_tokens(hypothesis_of(found, item, 0), told.counts[item], told.tokens[item]);
    ck_assert_int_gt(told.partial, 0);

    attn_hypotheses *none = NULL;
    told = (struct told){.last_call = 4};
    ASSERT_STATUS(attn_model_translate(context, model, &batch, &options, &none), ATTN_CANCELLED,
                  "progress");
    ck_assert_int_eq(told.calls, 4);
    ck_assert_ptr_null(none);
}
END_TEST

void add_tests(void)
{
    add_loop_test(progress_grows_into_the_best_hypothesis, 3);
    add_loop_test(a_beam_over_folded_annotations_scores_as_forced, 16);
    add_loop_test(sources_that_end_apart_are_as_each_alone, 3);
    add_loop_test(a_wide_beam_finds_what_scoring_every_target_does, 3);
    add_loop_test(a_near_tie_falls_the_same_way_in_any_company, 2);
    add_test(coverage_works_without_keeping_the_weights);
}
