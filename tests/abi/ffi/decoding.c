/* A Bahdanau decoder whose widths are all 1, against its equations; and the search loop. */
#include <math.h>

#include "foreign.h"

enum {
    TOKENS = 3,
    STEPS = 4,
    STATE_HIDDEN = 0,
    CELL_RNN = 0
};

static const float annotations[] = {0.5F, -1, 2};
static const float embedding[TOKENS] = {1.5F, -2, 0.25F};
static const float input_weights[] = {0.9F, -0.6F}, recurrent_weight = 0.7F;
/* Each row reads the state, the input and the context. */
static const float output_weights[TOKENS][3] = {
    {-1, -0.5F, 0.2F}, {2, 1, -0.3F}, {0.1F, -0.2F, 0.9F}};

/* Advances the state, and returns the likeliest token. */
static int32_t reference_step(double *state, int32_t token, double logits[TOKENS])
{
    double total = 0, attended = 0, y = embedding[token];
    for (int j = 0; j < 3; j++) {
        total += exp(*state * annotations[j]);
        attended += exp(*state * annotations[j]) * annotations[j];
    }
    attended /= total;
    *state = tanh(input_weights[0] * y + input_weights[1] * attended + recurrent_weight * *state);
    int32_t best = 0;
    for (int32_t i = 0; i < TOKENS; i++) {
        const float *row = output_weights[i];
        logits[i] = row[0] * *state + row[1] * y + row[2] * attended;
        best = logits[i] > logits[best] ? i : best;
    }
    return best;
}

/* The state keeps the layers and the memory alive. The caller frees it and the decoder. */
static void *start_decoder(void **decoder)
{
    struct {
        uint32_t size, flags;
        int32_t wiring, cell, layers, vocabulary, input_dim, hidden_dim, context_dim;
    } options;
    void *attention, *memory, *state;
    OK(attn_attention_create, NULL, &attention);
    OK(attn_decoder_options_init, &options, sizeof options);
    options.cell = CELL_RNN, options.vocabulary = TOKENS;
    options.input_dim = options.hidden_dim = options.context_dim = 1;
    OK(attn_decoder_create, &options, attention, decoder);
    void *table = POINTER(attn_decoder_parameters, *decoder);
    OK(attn_parameters_set, table, "embedding.weight", FLOATS(embedding, TOKENS, 1));
    OK(attn_parameters_set, table, "cell.weight_ih_l0", FLOATS(input_weights, 1, 2));
    OK(attn_parameters_set, table, "cell.weight_hh_l0", FLOATS(&recurrent_weight, 1, 1));
    OK(attn_parameters_set, table, "output.weight", FLOATS(output_weights, TOKENS, 3));

    OK(attn_memory_create, context, attention, FLOATS(annotations, 1, 3, 1), NULL, NULL, &memory);
    struct {
        uint32_t size;
        int32_t rows;
        uint64_t seed;
        void *memory;
        struct tensor *items;
    } args = {.size = sizeof args, .memory = memory};
    OK(attn_state_create, *decoder, &args, &state);
    float first = 0.5F;
    OK(attn_state_set, state, STATE_HIDDEN, FLOATS(&first, 1, 1));
    VOID(attn_memory_free, memory);
    VOID(attn_attention_free, attention);
    return state;
}

START_TEST(decoder_steps)
{
    void *decoder, *copy, *state = start_decoder(&decoder);
    int32_t twice[] = {0, 0}, tokens[] = {1, 2};
    float logits[2][TOKENS], hidden[2];
    OK(attn_state_copy, state, &copy);
    OK(attn_state_reorder, copy, INTEGERS(twice, 2));
    ck_assert_int_eq(INT64(attn_state_rows, copy), 2);
    ck_assert_int_eq(INT64(attn_state_rows, state), 1);
    OK(attn_decoder_step, context, decoder, copy, INTEGERS(tokens, 2), FLOATS(logits, 2, TOKENS));
    OK(attn_state_get, copy, STATE_HIDDEN, FLOATS(hidden, 2, 1));
    for (int row = 0; row < 2; row++) {
        double expected_state = 0.5, expected[TOKENS];
        reference_step(&expected_state, tokens[row], expected);
        NEAR(hidden[row], expected_state);
        for (int i = 0; i < TOKENS; i++)
            NEAR(logits[row][i], expected[i]);
    }
    VOID(attn_state_free, copy);
    VOID(attn_state_free, state);
    VOID(attn_decoder_free, decoder);
}
END_TEST

/* The first logit after tokens 0 and 2. */
static double forced_logit(double state)
{
    double logits[TOKENS];
    reference_step(&state, 0, logits);
    reference_step(&state, 2, logits);
    return logits[0];
}

START_TEST(decoder_forced_and_backward)
{
    void *decoder, *state = start_decoder(&decoder);
    int32_t tokens[] = {0, 2};
    float logits[2][TOKENS], logits_gradient[2][TOKENS] = {[1][0] = 1}, hidden_gradient;
    struct {
        uint32_t size, flags;
        void *state;
        struct tensor *inputs, *lengths, *logits, *weights;
        void *tape;
    } args = {.size = sizeof args,
              .state = state,
              .inputs = INTEGERS(tokens, 1, 2),
              .logits = FLOATS(logits, 1, 2, TOKENS),
              .tape = tape};
    struct {
        uint32_t size, flags;
        struct tensor *logits, *inputs, *hidden;
    } backward = {.size = sizeof backward,
                  .logits = FLOATS(logits_gradient, 1, 2, TOKENS),
                  .hidden = FLOATS(&hidden_gradient, 1, 1)};
    OK(attn_decoder_forward, context, decoder, &args);
    OK(attn_decoder_backward, context, decoder, tape, &backward);
    NEAR(logits[1][0], forced_logit(0.5));
    NEAR(hidden_gradient, (forced_logit(0.5 + 1e-5) - forced_logit(0.5 - 1e-5)) / 2e-5);
    VOID(attn_state_free, state);
    VOID(attn_decoder_free, decoder);
}
END_TEST

static struct search_options short_search(int32_t beam, int32_t length)
{
    struct search_options options;
    OK(attn_search_options_init, &options, sizeof options);
    options.beam = options.n_best = beam;
    options.start_id = 0;
    options.max_length = length, options.max_length_ratio = 0;
    return options;
}

START_TEST(decoder_greedy_search)
{
    void *decoder, *results, *state = start_decoder(&decoder);
    struct search_options options = short_search(1, STEPS);
    struct hypothesis best = {.size = sizeof best};
    OK(attn_decoder_search, context, decoder, state, &options, &results);
    OK(attn_hypotheses_get, results, 0, 0, &best);
    ck_assert_int_eq(best.length, STEPS);
    double hidden = 0.5, logits[TOKENS];
    for (int32_t step = 0, token = 0; step < STEPS; step++) {
        token = reference_step(&hidden, token, logits);
        ck_assert_int_eq(best.tokens[step], token);
        NEAR(best.token_scores[step],
             logits[token] - log(exp(logits[0]) + exp(logits[1]) + exp(logits[2])));
    }
    VOID(attn_hypotheses_free, results);
    VOID(attn_state_free, state);
    VOID(attn_decoder_free, decoder);
}
END_TEST

START_TEST(the_second_beam_overtakes_the_first)
{
    struct search_options options = short_search(2, 2);
    void *search, *results;
    float first[] = {-3, -1, -2}, second[] = {-4, -5, -6, -0.5F, -7, -8};
    struct {
        uint32_t size, flags;
        struct tensor *scores;
    } args = {.size = sizeof args, .scores = FLOATS(first, 1, TOKENS)};
    OK(attn_search_create, &options, 1, TOKENS, &search);
    OK(attn_search_advance, context, search, &args);
    ck_assert_int_eq(INT32(attn_search_rows, search), 2);
    const int32_t *tokens = POINTER(attn_search_tokens, search);
    const int32_t *parents = POINTER(attn_search_parents, search);
    const int32_t *items = POINTER(attn_search_items, search);
    ck_assert(tokens[0] == 1 && tokens[1] == 2 && parents[1] == 0 && items[1] == 0);
    args.scores = FLOATS(second, 2, TOKENS);
    OK(attn_search_advance, context, search, &args);
    OK(attn_search_finish, search, &results);

    struct hypothesis best = {.size = sizeof best};
    ck_assert_int_eq(INT32(attn_hypotheses_items, results), 1);
    ck_assert_int_eq(INT32(attn_hypotheses_count, results, 0), 2);
    OK(attn_hypotheses_get, results, 0, 0, &best);
    ck_assert(best.length == 2 && best.tokens[0] == 2 && best.tokens[1] == 0);
    NEAR(best.log_probability, -2.5);
    VOID(attn_hypotheses_free, results);
    VOID(attn_search_free, search);
}
END_TEST

void add_decoding_tests(TCase *tests)
{
    tcase_add_test(tests, decoder_steps);
    tcase_add_test(tests, decoder_forced_and_backward);
    tcase_add_test(tests, decoder_greedy_search);
    tcase_add_test(tests, the_second_beam_overtakes_the_first);
}
