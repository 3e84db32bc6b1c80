/* Sampling: its distribution, its seeds and its constraints. */
#include <math.h>

#include "toy.h"

enum {
    DRAWS = ATTN_MAX_BEAM
};

static attn_search_options sampling_options(int32_t samples, int32_t max_length)
{
    attn_search_options options = toy_options(samples, samples);
    options.flags = ATTN_SEARCH_SAMPLE;
    options.max_length = max_length;
    return options;
}

/* The first token's distribution, by sorting all tokens. */
static double *expected_chances(const struct toy *toy, const attn_search_options *options)
{
    double *weights = toy_log_probabilities(toy, toy_root(toy, 0));
    for (int token = 0; token < toy->vocabulary; token++)
        weights[token] = exp(weights[token] / options->temperature);
    for (int i = 0; options->banned && i < element_count(options->banned); i++)
        weights[(int)element(options->banned, i)] = 0;

    int kept =
        options->top_k && options->top_k < toy->vocabulary ? options->top_k : toy->vocabulary;
    int *order = test_allocate(toy->vocabulary, sizeof *order);
    for (int token = 0; token < toy->vocabulary; token++) {
        int rank = 0;
        for (int other = 0; other < toy->vocabulary; other++)
            rank += weights[other] > weights[token] ||
                    (weights[other] == weights[token] && other < token);
        order[rank] = token;
    }
    double total = 0;
    for (int rank = 0; rank < kept; rank++)
        total += weights[order[rank]];
    double *chances = test_allocate(toy->vocabulary, sizeof *chances);
    double nucleus = 0;
    for (int rank = 0; rank < kept && nucleus < options->top_p * total; rank++)
        nucleus += chances[order[rank]] = weights[order[rank]];
    for (int token = 0; token < toy->vocabulary; token++)
        chances[token] /= nucleus;
    return chances;
}

/* Within five standard deviations, and a little more for rare events; never for impossible ones. */
static void assert_frequency(int count, double chance)
{
    double mean = chance * DRAWS;
    ASSERT_NEAR(count, mean, chance > 0 ? 5 * sqrt(mean * (1 - chance)) + 3 : 0);
}

static const struct {
    int vocabulary;
    float temperature;
    int top_k;
    float top_p;
    bool bans;
} shapings[] = {
    {8, 1, 0, 1, false},      {8, 0.4F, 0, 1, false},   {8, 3, 0, 1, true},
    {8, 1, 3, 1, false},      {8, 1, 100, 1, true},     {8, 1, 0, 0.6F, false},
    {40, 2, 9, 0.5F, true},   {40, 1, 0, 1e-9F, false}, {200, 4, 0, 0.7F, true},
    {700, 9, 0, 0.9F, false},
};

START_TEST(draws_follow_the_shaped_distribution)
{
    describe_case("shaping %d", _i);
    struct toy toy = {1, shapings[_i].vocabulary, 5, .gives_logits = _i % 3 != 0};
    attn_search_options options = sampling_options(DRAWS, 1);
    options.temperature = shapings[_i].temperature;
    options.top_k = shapings[_i].top_k;
    options.top_p = shapings[_i].top_p;
    options.banned = shapings[_i].bans ? INTEGER_VECTOR(0, 3, 7) : NULL;
    const attn_hypotheses *found = toy_search(&toy, &options);

    const double *scores = toy_log_probabilities(&toy, toy_root(&toy, 0));
    int *counts = test_allocate(toy.vocabulary, sizeof *counts);
    for (int32_t rank = 0; rank < DRAWS; rank++) {
        attn_hypothesis sample = hypothesis_of(found, 0, rank);
        counts[sample.tokens[0]]++;
        ASSERT_NEAR(sample.token_scores[0], scores[sample.tokens[0]], 3e-6);
    }
    const double *chances = expected_chances(&toy, &options);
    for (int token = 0; token < toy.vocabulary; token++) {
        assert_frequency(counts[token], chances[token]);
        ASSERT_THAT(counts[token] || chances[token] * DRAWS < 15, "token %d never came", token);
    }
}
END_TEST

/* Draws that shared their randomness between steps or samples would miss the joint distribution. */
START_TEST(whole_samples_follow_the_model)
{
    struct toy toy = {.items = 1, .vocabulary = 3, .source = 2, .gives_logits = true};
    attn_search_options options = sampling_options(DRAWS, 3);
    options.end_id = -1;
    options.prefixes = RESHAPE(INTEGER_VECTOR(2), 1, 1);
    const attn_hypotheses *found = toy_search(&toy, &options);
    int counts[3][3] = {0};
    for (int32_t rank = 0; rank < DRAWS; rank++) {
        attn_hypothesis sample = hypothesis_of(found, 0, rank);
        ASSERT_NEAR(sample.tokens[0], 2, 0);
        counts[sample.tokens[1]][sample.tokens[2]]++;
    }
    struct place start = toy_next(toy_root(&toy, 0), 2);
    for (int a = 0; a < 3; a++) {
        for (int b = 0; b < 3; b++)
            assert_frequency(counts[a][b], exp(toy_log_probabilities(&toy, start)[a] +
                                               toy_log_probabilities(&toy, toy_next(start, a))[b]));
    }
}
END_TEST

START_TEST(samples_are_ranked_and_obey_the_constraints)
{
    struct toy toy = {3, 9, 1, .gives_logits = true, .end_bias = 1, .keys = 4};
    attn_search_options options = sampling_options(40, 7);
    options.min_length = 2;
    options.no_repeat_ngram = 1;
    options.attachment_dim = 3;
    const attn_hypotheses *found = toy_search(&toy, &options);
    for (int32_t item = 0; item < toy.items; item++) {
        for (int32_t rank = 0; rank < 40; rank++) {
            attn_hypothesis sample = hypothesis_of(found, item, rank);
            assert_as_forced(&toy, item, sample);
            ASSERT_NEAR(sample.score, sample.log_probability / (float)sample.length, 1e-6);
            ck_assert(rank == 0 || sample.score <= hypothesis_of(found, item, rank - 1).score);
            ck_assert_int_gt(sample.length, 2);
            unsigned seen = 0;
            for (int32_t i = 0; i < sample.length; i++)
                seen |= 1U << sample.tokens[i];
            ck_assert_int_eq(__builtin_popcount(seen), sample.length);
        }
    }
}
END_TEST

static double draw_with(uint64_t seed, const attn_tensor *stream)
{
    struct toy toy = {.items = 1, .vocabulary = 50, .gives_logits = true, .end_bias = -100};
    attn_search_options options = sampling_options(1, 10);
    options.seed = seed;
    options.streams = stream;
    return hypothesis_of(toy_search(&toy, &options), 0, 0).log_probability;
}

START_TEST(a_draw_depends_on_its_seed_and_stream)
{
    ck_assert(draw_with(1, NULL) == draw_with(1, NULL));
    ck_assert(draw_with(1, NULL) == draw_with(1, INTEGER_VECTOR(0)));
    ck_assert(draw_with(1, NULL) != draw_with(2, NULL));
    ck_assert(draw_with(1, NULL) != draw_with(1, INTEGER_VECTOR(-1)));
    ck_assert(draw_with(1, INTEGER_VECTOR(2)) != draw_with(2, INTEGER_VECTOR(1)));
}
END_TEST

START_TEST(the_narrowest_sampling_is_greedy)
{
    struct toy toy = {.items = 4, .vocabulary = 30, .gives_logits = true, .end_bias = 1};
    attn_search_options greedy = toy_options(1, 1);
    attn_search_options options = sampling_options(1, greedy.max_length);
    options.top_k = _i == 0;
    options.top_p = _i == 1 ? 1e-6F : 1;
    options.temperature = _i == 2 ? 1e-30F : 1;
    const attn_hypotheses *sampled = toy_search(&toy, &options);
    const attn_hypotheses *searched = toy_search(&toy, &greedy);
    for (int32_t item = 0; item < toy.items; item++)
        assert_same_item(sampled, item, searched, item);
}
END_TEST

void add_tests(void)
{
    add_loop_test(draws_follow_the_shaped_distribution, COUNT_OF(shapings));
    add_test(whole_samples_follow_the_model);
    add_test(samples_are_ranked_and_obey_the_constraints);
    add_test(a_draw_depends_on_its_seed_and_stream);
    add_loop_test(the_narrowest_sampling_is_greedy, 3);
}
