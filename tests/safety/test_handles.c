/* Options out of range, and handles that are stale, mismatched or freed first. */
#include <math.h>
#include <string.h>

#include "support/trials/decoder.h"
#include "support/trials/model.h"

/* Gives each of the first `fields` 32-bit fields after the size an absurd value in turn. */
#define REFUSES_ABSURD_FIELDS(kind, options, fields, ...)                                          \
    for (size_t i = 0; i < 2 * (size_t)(fields); i++) {                                            \
        attn_##kind##_options spoiled = (options);                                                 \
        int32_t absurd = i % 2 ? INT32_MAX : -2;                                                   \
        memcpy((char *)&spoiled + 4 * (1 + i / 2), &absurd, 4);                                    \
        describe_case("field %zu set to %d", 1 + i / 2, absurd);                                   \
        attn_##kind *made = NULL;                                                                  \
        ASSERT_STATUS(attn_##kind##_create(__VA_ARGS__, &made), ATTN_INVALID_ARGUMENT, "");        \
        ck_assert_ptr_null(made);                                                                  \
    }
#define REFUSES_ALL_ABSURD_FIELDS(kind, options, ...)                                              \
    REFUSES_ABSURD_FIELDS(kind, options, sizeof(options) / 4 - 1, __VA_ARGS__)

START_TEST(absurd_layer_options_are_refused)
{
    attn_context_options context = {sizeof context, 1, 0};
    attn_linear_options linear = {sizeof linear, 0, 3, 4, 0};
    attn_embedding_options embedding = {sizeof embedding, 3, 4};
    attn_cell_options cell = {sizeof cell, 0, ATTN_CELL_GRU, 3, 4, 1};
    attn_encoder_options encoder = {sizeof encoder, 0, ATTN_CELL_GRU, 3, 4, 1};
    REFUSES_ALL_ABSURD_FIELDS(context, context, &spoiled)
    REFUSES_ALL_ABSURD_FIELDS(linear, linear, &spoiled)
    REFUSES_ALL_ABSURD_FIELDS(embedding, embedding, &spoiled)
    REFUSES_ALL_ABSURD_FIELDS(cell, cell, &spoiled)
    REFUSES_ALL_ABSURD_FIELDS(encoder, encoder, &spoiled)

    DEFAULTS(attention, attention);
    attention.score = ATTN_SCORE_LOCATION;
    attention.query_dim = 4;
    REFUSES_ABSURD_FIELDS(attention, attention, offsetof(attn_attention_options, scale) / 4 - 1,
                          &spoiled)
    DEFAULTS(decoder, decoder);
    decoder.vocabulary = decoder.input_dim = decoder.hidden_dim = decoder.readout_dim = 4;
    REFUSES_ALL_ABSURD_FIELDS(decoder, decoder, &spoiled, NULL)
    attn_model_options model = plain_model_options(4, 8);
    REFUSES_ALL_ABSURD_FIELDS(model, model, &spoiled)
}
END_TEST

START_TEST(absurd_trainer_options_are_refused)
{
    attn_model_options sizes = plain_model_options(4, 8);
    attn_model *model = new_model(&sizes);
    for (size_t at = offsetof(attn_trainer_options, learning_rate);
         at <= offsetof(attn_trainer_options, average_decay); at += sizeof(float)) {
        DEFAULTS(trainer, options);
        memcpy((char *)&options + at, &(float){-1}, sizeof(float));
        describe_case("the field at %zu", at);
        attn_trainer *trainer;
        ASSERT_STATUS(attn_trainer_create(model, &options, &trainer), ATTN_INVALID_ARGUMENT, "-1");
    }
}
END_TEST

/* Every width is allowed, but their products are beyond any machine. */
START_TEST(a_layer_too_large_to_hold_gives_a_status)
{
    const int32_t widest = 1 << 24;
    attn_linear_options linear = {sizeof linear, 0, widest, widest, ATTN_ACTIVATION_MAXOUT};
    attn_encoder_options encoder = {
        sizeof encoder, ATTN_ENCODER_BIDIRECTIONAL, ATTN_CELL_LSTM, widest, widest, 64};
    attn_model_options model = plain_model_options(widest, widest);
    ck_assert_int_ne(attn_linear_create(&linear, &(attn_linear *){NULL}), ATTN_OK);
    ck_assert_int_ne(attn_encoder_create(&encoder, &(attn_encoder *){NULL}), ATTN_OK);
    ck_assert_int_ne(attn_model_create(&model, &(attn_model *){NULL}), ATTN_OK);

    attn_tensor *keys = ZEROS(1, 1, 1, 1);
    for (int axis = 0; axis < 4; axis++) {
        keys->shape[axis] = axis == 3 ? 4 : 1 << 18;
        keys->strides[axis] = 0;
    }
    ck_assert_int_ne(attn_memory_create(new_context(ATTN_GEMM_AUTO, 1), new_attention(NULL), keys,
                                        NULL, NULL, &(attn_memory *){NULL}),
                     ATTN_OK);
}
END_TEST

static void touch(attn_parameters *parameters, int32_t index)
{
    const char *name = attn_parameters_name(parameters, index);
    ASSERT_OK(attn_parameters_set(parameters, name, get_parameter(parameters, name)));
}

/* A trial of a layer that has a tape and parameters. */
static struct trial *taped_trial(attn_context *context, int index)
{
    trial_maker *const makers[] = {linear_trial, cell_trial, encoder_trial, attention_trial,
                                   decoder_trial};
    struct trial *trial;
    do
        trial = makers[index % COUNT_OF(makers)](context, SMALL);
    while (attn_parameters_count(trial->parameters) == 0);
    return trial;
}

START_TEST(a_tape_older_than_any_parameter_is_refused)
{
    attn_context *context = start_case(_i);
    struct trial *trial = taped_trial(context, _i);
    ASSERT_OK(run_trial(trial, context));
    const attn_tensor *before = results_of(trial);
    touch(trial->parameters, draw_integer(0, attn_parameters_count(trial->parameters) - 1));
    ASSERT_STATUS(trial->backward(trial, context), ATTN_STALE, "");
    ASSERT_IDENTICAL(results_of(trial), before);
}
END_TEST

START_TEST(another_layers_tape_or_gradients_are_refused)
{
    attn_context *context = start_case(_i);
    struct trial *trial = taped_trial(context, _i), *other = taped_trial(context, _i / 5);
    ASSERT_STATUS(trial->backward(trial, context), ATTN_INVALID_ARGUMENT, "tape");
    ASSERT_OK(run_trial(trial, context));
    attn_gradients *own = trial->gradients;
    trial->gradients = other->gradients;
    ASSERT_STATUS(trial->backward(trial, context), ATTN_INVALID_ARGUMENT, "gradients");
    trial->gradients = own;
    other->tape = trial->tape;
    ASSERT_OK(run_trial(other, context));
    ASSERT_STATUS(trial->backward(trial, context), ATTN_INVALID_ARGUMENT, "tape");
    ASSERT_OK(run_trial(trial, context));
}
END_TEST

struct decoding {
    attn_context *context;
    attn_attention *attention;
    attn_decoder *decoder;
    attn_memory *memory;
    attn_state *state;
};

static struct decoding new_decoding(void)
{
    struct decoding d = {.context = new_context(ATTN_GEMM_DETERMINISTIC, 1)};
    DEFAULTS(attention, attending);
    attending.score = ATTN_SCORE_ADDITIVE;
    attending.query_dim = 4;
    DEFAULTS(decoder, options);
    options.vocabulary = options.input_dim = options.hidden_dim = options.context_dim = 4;
    d.attention = new_attention(&attending);
    d.decoder = new_decoder(&options, d.attention);
    d.memory = new_memory(d.context, d.attention, RANDOM(2, 3, 4), NULL, NULL);
    d.state = new_state(d.decoder, &(attn_state_args){sizeof(attn_state_args), .memory = d.memory});
    return d;
}

static void assert_state_refused(struct decoding d, attn_status status)
{
    attn_decoder_args args = {sizeof args, .state = d.state, .inputs = RANDOM(2, 1, 4),
                              .logits = ZEROS(2, 1, 4)};
    DEFAULTS(search, search);
    search.start_id = 0;
    attn_hypotheses *found;
    ASSERT_STATUS(attn_decoder_step(d.context, d.decoder, d.state, RANDOM(2, 4), NULL), status,
                  "state");
    ASSERT_STATUS(attn_decoder_forward(d.context, d.decoder, &args), status, "state");
    ASSERT_STATUS(attn_decoder_search(d.context, d.decoder, d.state, &search, &found), status,
                  "state");
}

static void assert_memory_refused(struct decoding d, attn_status status)
{
    attn_attention_args args = {sizeof args, .queries = RANDOM(2, 1, 4), .memory = d.memory,
                                .output = ZEROS(2, 1, 4)};
    attn_state_args over = {sizeof over, .memory = d.memory};
    ASSERT_STATUS(attn_attention_forward(d.context, d.attention, &args), status, "memory");
    ASSERT_STATUS(attn_state_create(d.decoder, &over, &d.state), status, "memory");
}

START_TEST(stale_memories_and_states_are_refused)
{
    struct decoding d = new_decoding();
    touch(attn_attention_parameters(d.attention), 0);
    assert_memory_refused(d, ATTN_STALE);
    assert_state_refused(d, ATTN_STALE);
    ASSERT_STATUS(attn_memory_append(d.context, d.memory, RANDOM(2, 1, 4), NULL, NULL), ATTN_STALE,
                  "memory");

    d = new_decoding();
    ASSERT_OK(attn_parameters_initialize(attn_decoder_parameters(d.decoder), 0, 1));
    assert_memory_refused(d, ATTN_STALE);
    d = new_decoding();
    ASSERT_OK(attn_parameters_set(attn_decoder_parameters(d.decoder), "output.bias", RANDOM(4)));
    assert_state_refused(d, ATTN_STALE);
    d = new_decoding();
    ASSERT_OK(attn_memory_append(d.context, d.memory, RANDOM(2, 100, 4), NULL, NULL));
    assert_state_refused(d, ATTN_STALE);
    d = new_decoding();
    ASSERT_OK(attn_memory_reorder(d.memory, INTEGER_VECTOR(1, 1)));
    assert_state_refused(d, ATTN_STALE);
}
END_TEST

START_TEST(another_layers_memory_or_state_is_refused)
{
    struct decoding d = new_decoding(), other = new_decoding();
    d.memory = other.memory;
    d.state = other.state;
    assert_memory_refused(d, ATTN_INVALID_ARGUMENT);
    assert_state_refused(d, ATTN_INVALID_ARGUMENT);
}
END_TEST

/* A sanitizer sees any use of what was freed. */
START_TEST(handles_outlive_those_they_were_made_from)
{
    size_t mark = test_mark();
    struct decoding d = new_decoding();
    attn_state *state;
    attn_memory *memory;
    attn_gradients *gradients;
    attn_trainer *trainer;
    attn_model_options options = plain_model_options(4, 8);
    ASSERT_OK(attn_state_copy(d.state, &state));
    ASSERT_OK(attn_memory_create(d.context, d.attention, RANDOM(2, 3, 4), NULL, NULL, &memory));
    ASSERT_OK(attn_gradients_create(attn_decoder_parameters(d.decoder), &gradients));
    ASSERT_OK(attn_trainer_create(new_model(&options), NULL, &trainer));
    test_rewind(mark);

    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_batch batch = draw_batch(&options, 2, 3);
    ASSERT_OK(attn_state_reorder(state, INTEGER_VECTOR(1, 1, 0)));
    ASSERT_OK(attn_state_get(state, ATTN_STATE_WEIGHTS, ZEROS(3, 3)));
    ASSERT_OK(attn_memory_append(context, memory, RANDOM(2, 3, 4), NULL, NULL));
    ASSERT_OK(attn_gradients_get(gradients, "attention.v", ZEROS(4)));
    ASSERT_OK(attn_trainer_step(context, trainer, &batch, NULL));
    attn_state_free(state);
    attn_memory_free(memory);
    attn_gradients_free(gradients);
    attn_trainer_free(trainer);
}
END_TEST

void add_tests(void)
{
    add_test(absurd_layer_options_are_refused);
    add_test(absurd_trainer_options_are_refused);
    add_test(a_layer_too_large_to_hold_gives_a_status);
    add_loop_test(a_tape_older_than_any_parameter_is_refused, 40);
    add_loop_test(another_layers_tape_or_gradients_are_refused, 25);
    add_test(stale_memories_and_states_are_refused);
    add_test(another_layers_memory_or_state_is_refused);
    add_test(handles_outlive_those_they_were_made_from);
}
