/* The layers' share of test_arguments.c. */
#include "faults.h"

START_TEST(linear_and_embedding)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_linear_options options = {sizeof options, 0, 3, 4, ATTN_ACTIVATION_TANH};
    EACH_FAULT_OF_CREATING(linear, NEEDED(OPTIONS(options)));
    attn_linear *linear = new_linear(&options);
    attn_tape *tape;
    EACH_FAULT(attn_tape_create(NEEDED(&tape)));
    EACH_FAULT(attn_linear_forward(NEEDED(context), NEEDED(linear), ARRAY(RANDOM(2, 3)),
                                   ARRAY(RANDOM(2, 4)), tape));
    EACH_FAULT(attn_linear_backward(NEEDED(context), NEEDED(linear), NEEDED(tape),
                                    ARRAY(RANDOM(2, 4)), OPTIONAL_ARRAY(RANDOM(2, 3)), NULL));
    attn_tape_free(tape);
    DOES_NOTHING(attn_tape_free(NULL));
    GIVES_NOTHING(attn_linear_parameters(NULL));

    attn_embedding_options table = {sizeof table, 5, 3};
    EACH_FAULT_OF_CREATING(embedding, NEEDED(OPTIONS(table)));
    attn_embedding *embedding = new_embedding(&table);
    attn_gradients *gradients = new_gradients(attn_embedding_parameters(embedding));
    EACH_FAULT(attn_embedding_forward(NEEDED(context), NEEDED(embedding),
                                      ARRAY(INTEGER_VECTOR(1, 4)), ARRAY(RANDOM(2, 3))));
    EACH_FAULT(attn_embedding_backward(NEEDED(context), NEEDED(embedding),
                                       ARRAY(INTEGER_VECTOR(1, 4)), ARRAY(RANDOM(2, 3)),
                                       NEEDED(gradients)));
    GIVES_NOTHING(attn_embedding_parameters(NULL));
}
END_TEST

START_TEST(norms)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_norm_options options = {sizeof options, 0, 3, 1e-5F};
    EACH_FAULT_OF_CREATING(norm, NEEDED(OPTIONS(options)));
    attn_norm *norm = new_norm(&options);
    attn_tape *tape = new_tape();
    EACH_FAULT(attn_norm_forward(NEEDED(context), NEEDED(norm), ARRAY(RANDOM(2, 3)),
                                 ARRAY(RANDOM(2, 3)), tape));
    EACH_FAULT(attn_norm_backward(NEEDED(context), NEEDED(norm), NEEDED(tape), ARRAY(RANDOM(2, 3)),
                                  OPTIONAL_ARRAY(RANDOM(2, 3)), NULL));
    GIVES_NOTHING(attn_norm_parameters(NULL));
}
END_TEST

#define STATE OPTIONAL_ARRAY(RANDOM(2, 2, 4))

START_TEST(cells_and_encoders)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_tape *tape = new_tape();
    attn_cell_options options = {sizeof options, 0, ATTN_CELL_LSTM, 3, 4, 2};
    EACH_FAULT_OF_CREATING(cell, NEEDED(OPTIONS(options)));
    attn_cell *cell = new_cell(&options);
    EACH_FAULT(attn_cell_forward(NEEDED(context), NEEDED(cell),
                                 ARGS(attn_recurrent_args, .flags = strikes("a flag is unknown"),
                                      .input = ARRAY(RANDOM(2, 3)), .hidden = STATE, .cell = STATE,
                                      .output = OPTIONAL_ARRAY(RANDOM(2, 4)), .next_hidden = STATE,
                                      .next_cell = STATE, .tape = tape)));
    EACH_FAULT(attn_cell_backward(
        NEEDED(context), NEEDED(cell), NEEDED(tape),
        ARGS(attn_recurrent_backward_args, .flags = strikes("a flag is unknown"),
             .output_gradient = OPTIONAL_ARRAY(RANDOM(2, 4)), .next_hidden_gradient = STATE,
             .next_cell_gradient = STATE, .input_gradient = OPTIONAL_ARRAY(RANDOM(2, 3)),
             .hidden_gradient = STATE, .cell_gradient = STATE)));
    GIVES_NOTHING(attn_cell_parameters(NULL));

    attn_encoder_options encoding = {sizeof encoding, 0, ATTN_CELL_LSTM, 3, 4, 2};
    EACH_FAULT_OF_CREATING(encoder, NEEDED(OPTIONS(encoding)));
    attn_encoder *encoder = new_encoder(&encoding);
    EACH_FAULT(
        attn_encoder_forward(NEEDED(context), NEEDED(encoder),
                             ARGS(attn_recurrent_args, .input = ARRAY(RANDOM(2, 5, 3)),
                                  .lengths = OPTIONAL_ARRAY(INTEGER_VECTOR(5, 2)), .hidden = STATE,
                                  .cell = STATE, .output = OPTIONAL_ARRAY(RANDOM(2, 5, 4)),
                                  .next_hidden = STATE, .next_cell = STATE, .tape = tape)));
    EACH_FAULT(attn_encoder_backward(
        NEEDED(context), NEEDED(encoder), NEEDED(tape),
        ARGS(attn_recurrent_backward_args, .output_gradient = OPTIONAL_ARRAY(RANDOM(2, 5, 4)),
             .next_hidden_gradient = STATE, .next_cell_gradient = STATE,
             .input_gradient = OPTIONAL_ARRAY(RANDOM(2, 5, 3)), .hidden_gradient = STATE,
             .cell_gradient = STATE)));
    GIVES_NOTHING(attn_encoder_parameters(NULL));
}
END_TEST

static attn_attention_options location_options(void)
{
    DEFAULTS(attention, options);
    options.score = ATTN_SCORE_LOCATION;
    options.query_dim = options.value_dim = 4;
    return options;
}

#define KEYS OPTIONAL_ARRAY(RANDOM(2, 5, 4))
#define PAIR OPTIONAL_ARRAY(INTEGER_VECTOR(1, 0))
#define ATTENTION_INPUTS                                                                           \
    .causal = strikes("causal is unknown") ? 3 : 0, .queries = ARRAY(RANDOM(2, 1, 4)),             \
    .keys = KEYS, .values = KEYS, .items = PAIR, .key_lengths = PAIR,                              \
    .mask = ARRAY_WITH(MAY_BE_NULL | MAY_BE_SCALAR, RANDOM(5)), .streams = STREAMS,                \
    .history = OPTIONAL_ARRAY(RANDOM(2, 2, 5))

START_TEST(attention_and_memories)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_tape *tape = new_tape();
    attn_attention_options options = location_options();
    EACH_FAULT_OF_CREATING(attention, OPTIONS(options));
    attn_attention *layer = new_attention(&options);
    EACH_FAULT(attn_attention_forward(
        NEEDED(context), NEEDED(layer),
        ARGS(attn_attention_args, ATTENTION_INPUTS, .output = ARRAY(RANDOM(2, 1, 4)),
             .weights = OPTIONAL_ARRAY(RANDOM(2, 1, 5)), .tape = tape)));
    EACH_FAULT(attn_attention_backward(
        NEEDED(context), NEEDED(layer), NEEDED(tape), ARGS(attn_attention_args, ATTENTION_INPUTS),
        ARGS(attn_attention_backward_args, .flags = strikes("a flag is unknown"),
             .output_gradient = ARRAY(RANDOM(2, 1, 4)),
             .weights_gradient = OPTIONAL_ARRAY(RANDOM(2, 1, 5)),
             .queries_gradient = OPTIONAL_ARRAY(RANDOM(2, 1, 4)), .keys_gradient = KEYS,
             .values_gradient = KEYS, .history_gradient = OPTIONAL_ARRAY(RANDOM(2, 2, 5)))));
    GIVES_NOTHING(attn_attention_parameters(NULL));

    attn_memory *memory;
    EACH_FAULT(attn_memory_create(NEEDED(context), NEEDED(layer), ARRAY(RANDOM(2, 5, 4)), KEYS,
                                  PAIR, NEEDED(&memory)));
    EACH_FAULT(
        attn_memory_append(NEEDED(context), NEEDED(memory), ARRAY(RANDOM(2, 5, 4)), KEYS, PAIR));
    EACH_FAULT(attn_memory_reorder(NEEDED(memory), ARRAY_WITH(ANY_WIDTH, INTEGER_VECTOR(1, 0))));
    attn_memory_free(memory);
    DOES_NOTHING(attn_memory_free(NULL));
    GIVES_NOTHING(attn_memory_items(NULL));
    GIVES_NOTHING(attn_memory_length(NULL));
}
END_TEST

static void spoil_states(const attn_decoder *decoder, const attn_memory *memory)
{
    attn_state *state, *copy;
    EACH_FAULT(attn_state_create(NEEDED(decoder),
                                 ARGS(attn_state_args, .rows = strikes("rows is -1") ? -1 : 2,
                                      .memory = NEEDED(memory), .items = PAIR, .streams = STREAMS,
                                      .hidden = STATE),
                                 NEEDED(&state)));
    EACH_FAULT(attn_state_copy(NEEDED(state), NEEDED(&copy)));
    EACH_FAULT(attn_state_get(NEEDED(state), strikes("part is -1") ? -1 : ATTN_STATE_CONTEXT,
                              ARRAY(RANDOM(2, 4))));
    EACH_FAULT(attn_state_set(NEEDED(state), strikes("part is 6") ? 6 : ATTN_STATE_CONTEXT,
                              ARRAY(RANDOM(2, 4))));
    EACH_FAULT(attn_state_reorder(NEEDED(state), ARRAY_WITH(ANY_WIDTH, INTEGER_VECTOR(1, 0))));
    attn_state_free(state);
    attn_state_free(copy);
    DOES_NOTHING(attn_state_free(NULL));
    GIVES_NOTHING(attn_state_rows(NULL));
}

START_TEST(decoders_and_states)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_tape *tape = new_tape();
    attn_attention_options attending = location_options();
    attn_attention *attention = new_attention(&attending);
    DEFAULTS(decoder, options);
    options.cell = ATTN_CELL_LSTM;
    options.layers = 2;
    options.vocabulary = 6;
    options.input_dim = options.hidden_dim = options.context_dim = 4;
    EACH_FAULT_OF_CREATING(decoder, NEEDED(OPTIONS(options)), attention);
    attn_decoder *decoder = new_decoder(&options, attention);
    attn_memory *memory = new_memory(context, attention, RANDOM(2, 5, 4), RANDOM(2, 5, 4), NULL);
    spoil_states(decoder, memory);

    attn_state *state =
        new_state(decoder, &(attn_state_args){sizeof(attn_state_args), .memory = memory});
    EACH_FAULT(attn_decoder_step(NEEDED(context), NEEDED(decoder), NEEDED(state),
                                 ARRAY(INTEGER_VECTOR(1, 5)), OPTIONAL_ARRAY(RANDOM(2, 6))));
    EACH_FAULT(attn_decoder_step(context, decoder, state, ARRAY(RANDOM(2, 4)), NULL));
    EACH_FAULT(attn_decoder_forward(
        NEEDED(context), NEEDED(decoder),
        ARGS(attn_decoder_args, .flags = strikes("a flag is unknown"), .state = NEEDED(state),
             .inputs = ARRAY(RANDOM_INTEGERS(0, 5, 2, 3)), .lengths = PAIR,
             .logits = ARRAY(RANDOM(2, 3, 6)), .weights = OPTIONAL_ARRAY(RANDOM(2, 3, 5)),
             .tape = tape)));
    EACH_FAULT(attn_decoder_backward(
        NEEDED(context), NEEDED(decoder), NEEDED(tape),
        ARGS(attn_decoder_backward_args, .flags = strikes("a flag is unknown"),
             .logits_gradient = ARRAY(RANDOM(2, 3, 6)),
             .inputs_gradient = OPTIONAL_ARRAY(RANDOM(2, 3, 4)), .hidden_gradient = STATE,
             .cell_gradient = STATE, .keys_gradient = KEYS, .values_gradient = KEYS)));
    DEFAULTS(search, search);
    search.start_id = 0;
    attn_hypotheses *found;
    EACH_FAULT(attn_decoder_search(NEEDED(context), NEEDED(decoder), NEEDED(state), OPTIONS(search),
                                   NEEDED(&found)));
    attn_hypotheses_free(found);
    GIVES_NOTHING(attn_decoder_parameters(NULL));
}
END_TEST

void add_layer_tests(void)
{
    add_test(linear_and_embedding);
    add_test(norms);
    add_test(cells_and_encoders);
    add_test(attention_and_memories);
    add_test(decoders_and_states);
}
