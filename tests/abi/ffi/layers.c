/* Each layer forward and backward, against its equations in double precision. */
#include <math.h>

#include "foreign.h"

struct attention_args {
    uint32_t size;
    int32_t causal;
    uint64_t seed;
    struct tensor *queries, *keys, *values;
    void *memory;
    struct tensor *items, *key_lengths, *mask, *streams, *history, *output, *weights;
    void *tape;
};

struct recurrent_args {
    uint32_t size, flags;
    struct tensor *input, *lengths, *hidden, *cell, *output, *next_hidden, *next_cell;
    void *tape;
};

struct recurrent_backward_args {
    uint32_t size, flags;
    struct tensor *output, *next_hidden, *next_cell, *input;
};

struct recurrent_options {
    uint32_t size, flags;
    int32_t kind, input_dim, hidden_dim;
};

START_TEST(attention_over_arrays_and_over_a_memory)
{
    struct {
        uint32_t size, flags;
    } options;
    void *attention, *memory;
    OK(attn_attention_options_init, &options, sizeof options);
    OK(attn_attention_create, &options, &attention);
    ck_assert_int_eq(INT32(attn_parameters_count, POINTER(attn_attention_parameters, attention)),
                     0);

    float query[] = {1, 2}, keys[] = {1, 0, 0, 1, -1, 1}, values[] = {3, 5, -7};
    double shares[] = {exp(1 / sqrt(2)), exp(2 / sqrt(2)), exp(1 / sqrt(2))};
    double total = shares[0] + shares[1] + shares[2];
    double expected = (3 * shares[0] + 5 * shares[1] - 7 * shares[2]) / total;
    float output, weights[3], two = 2, values_gradient[3];
    struct attention_args args = {.size = sizeof args,
                                  .queries = FLOATS(query, 1, 1, 1, 2),
                                  .keys = FLOATS(keys, 1, 1, 3, 2),
                                  .values = FLOATS(values, 1, 1, 3, 1),
                                  .output = FLOATS(&output, 1, 1, 1, 1),
                                  .weights = FLOATS(weights, 1, 1, 1, 3),
                                  .tape = tape};
    struct {
        uint32_t size, flags;
        struct tensor *output, *weights, *queries, *keys, *values;
    } backward = {.size = sizeof backward,
                  .output = FLOATS(&two, 1, 1, 1, 1),
                  .values = FLOATS(values_gradient, 1, 1, 3, 1)};
    OK(attn_attention_forward, context, attention, &args);
    OK(attn_attention_backward, context, attention, tape, &args, &backward);
    NEAR(output, expected);
    for (int i = 0; i < 3; i++) {
        NEAR(weights[i], shares[i] / total);
        NEAR(values_gradient[i], 2 * shares[i] / total);
    }

    struct tensor *first_keys = FLOATS(keys, 1, 2, 2), *first_values = FLOATS(values, 1, 2, 1);
    struct tensor *last_key = FLOATS(keys + 4, 1, 1, 2), *last_value = FLOATS(values + 2, 1, 1, 1);
    int32_t twice[] = {0, 0};
    float queries[] = {0, 0, 1, 2}, outputs[2];
    OK(attn_memory_create, context, attention, first_keys, first_values, NULL, &memory);
    OK(attn_memory_append, context, memory, last_key, last_value, NULL);
    OK(attn_memory_reorder, memory, INTEGERS(twice, 2));
    ck_assert_int_eq(INT64(attn_memory_items, memory), 2);
    ck_assert_int_eq(INT64(attn_memory_length, memory), 3);
    args = (struct attention_args){.size = sizeof args,
                                   .queries = FLOATS(queries, 2, 1, 2),
                                   .memory = memory,
                                   .output = FLOATS(outputs, 2, 1, 1)};
    OK(attn_attention_forward, context, attention, &args);
    NEAR(outputs[0], 1.0 / 3);
    NEAR(outputs[1], expected);
    VOID(attn_memory_free, memory);
    VOID(attn_attention_free, attention);
}
END_TEST

START_TEST(linear_and_its_gradients)
{
    struct {
        uint32_t size, flags;
        int32_t input_dim, output_dim;
    } options;
    void *linear, *gradients;
    OK(attn_linear_options_init, &options, sizeof options);
    options.input_dim = 2, options.output_dim = 1;
    OK(attn_linear_create, &options, &linear);
    void *table = POINTER(attn_linear_parameters, linear);
    float weight[] = {2, -3}, bias = 10, x[] = {4, 5}, y, dy = 3, dx[2], bias_gradient;
    OK(attn_parameters_set, table, "weight", FLOATS(weight, 1, 2));
    OK(attn_parameters_set, table, "bias", FLOATS(&bias, 1));
    OK(attn_gradients_create, table, &gradients);
    OK(attn_linear_forward, context, linear, FLOATS(x, 2), FLOATS(&y, 1), tape);
    OK(attn_linear_backward, context, linear, tape, FLOATS(&dy, 1), FLOATS(dx, 2), gradients);
    NEAR(y, 3);
    NEAR(dx[1], -9);

    struct tensor all;
    OK(attn_gradients_get, gradients, "bias", FLOATS(&bias_gradient, 1));
    OK(attn_gradients_view, gradients, &all);
    NEAR(bias_gradient, 3);
    ck_assert_str_eq(TEXT(attn_parameters_name, table, 0), "weight");
    NEAR(((float *)all.data)[1], 15);
    OK(attn_gradients_clear, gradients);
    NEAR(((float *)all.data)[1], 0);
    VOID(attn_gradients_free, gradients);
    VOID(attn_linear_free, linear);
}
END_TEST

START_TEST(embedding)
{
    struct {
        uint32_t size;
        int32_t vocabulary, dim;
    } options;
    void *layer, *gradients;
    OK(attn_embedding_options_init, &options, sizeof options);
    options.vocabulary = 3, options.dim = 1;
    OK(attn_embedding_create, &options, &layer);
    void *table = POINTER(attn_embedding_parameters, layer);
    float weight[] = {7, 8, 9}, rows[3], sums[3];
    int32_t ids[] = {2, 0, 2};
    OK(attn_parameters_set, table, "weight", FLOATS(weight, 3, 1));
    OK(attn_gradients_create, table, &gradients);
    OK(attn_embedding_forward, context, layer, INTEGERS(ids, 3), FLOATS(rows, 3, 1));
    OK(attn_embedding_backward, context, layer, INTEGERS(ids, 3), FLOATS(rows, 3, 1), gradients);
    OK(attn_gradients_get, gradients, "weight", FLOATS(sums, 3, 1));
    ck_assert(rows[0] == 9 && rows[1] == 7 && rows[2] == 9);
    ck_assert(sums[0] == 7 && sums[1] == 0 && sums[2] == 18);
    VOID(attn_gradients_free, gradients);
    VOID(attn_embedding_free, layer);
}
END_TEST

/* A GRU of one unit: W, U and the two biases, each for the reset, update and candidate gates. */
static const float gru[4][3] = {
    {0.5F, -0.4F, 0.9F}, {0.3F, 0.8F, -0.7F}, {0.1F, -0.2F, 0.3F}, {-0.3F, 0.2F, 0.6F}};

static double gru_step(double x, double h)
{
    double reset = 1 / (1 + exp(-(gru[0][0] * x + gru[2][0] + gru[1][0] * h + gru[3][0])));
    double update = 1 / (1 + exp(-(gru[0][1] * x + gru[2][1] + gru[1][1] * h + gru[3][1])));
    double candidate = tanh(gru[0][2] * x + gru[2][2] + reset * (gru[1][2] * h + gru[3][2]));
    return (1 - update) * candidate + update * h;
}

static void assign_gru(void *table)
{
    const char *names[] = {"weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0"};
    struct tensor values[] = {*FLOATS(gru[0], 3, 1), *FLOATS(gru[1], 3, 1), *FLOATS(gru[2], 3),
                              *FLOATS(gru[3], 3)};
    OK(attn_parameters_assign, table, 4, names, values, NULL, 0U);
}

START_TEST(cell)
{
    struct recurrent_options options;
    void *layer;
    OK(attn_cell_options_init, &options, sizeof options);
    options.input_dim = options.hidden_dim = 1;
    OK(attn_cell_create, &options, &layer);
    assign_gru(POINTER(attn_cell_parameters, layer));
    float x = 2, h = 0.25F, y, one = 1, dx;
    struct recurrent_args args = {.size = sizeof args,
                                  .input = FLOATS(&x, 1, 1),
                                  .hidden = FLOATS(&h, 1, 1),
                                  .output = FLOATS(&y, 1, 1),
                                  .tape = tape};
    struct recurrent_backward_args backward = {
        .size = sizeof backward, .output = FLOATS(&one, 1, 1), .input = FLOATS(&dx, 1, 1)};
    OK(attn_cell_forward, context, layer, &args);
    OK(attn_cell_backward, context, layer, tape, &backward);
    NEAR(y, gru_step(x, h));
    NEAR(dx, (gru_step(x + 1e-5, h) - gru_step(x - 1e-5, h)) / 2e-5);
    VOID(attn_cell_free, layer);
}
END_TEST

static double encode_from(double first)
{
    return gru_step(0.5, gru_step(-2, gru_step(first, 0)));
}

START_TEST(encoder)
{
    struct recurrent_options options;
    void *layer;
    OK(attn_encoder_options_init, &options, sizeof options);
    options.input_dim = options.hidden_dim = 1;
    OK(attn_encoder_create, &options, &layer);
    assign_gru(POINTER(attn_encoder_parameters, layer));
    float x[] = {1, -2, 0.5F}, y[3], dy[] = {0, 0, 1}, dx[3];
    struct recurrent_args args = {.size = sizeof args,
                                  .input = FLOATS(x, 1, 3, 1),
                                  .output = FLOATS(y, 1, 3, 1),
                                  .tape = tape};
    struct recurrent_backward_args backward = {
        .size = sizeof backward, .output = FLOATS(dy, 1, 3, 1), .input = FLOATS(dx, 1, 3, 1)};
    OK(attn_encoder_forward, context, layer, &args);
    OK(attn_encoder_backward, context, layer, tape, &backward);
    NEAR(y[0], gru_step(1, 0));
    NEAR(y[1], gru_step(-2, gru_step(1, 0)));
    NEAR(y[2], encode_from(1));
    NEAR(dx[0], (encode_from(1 + 1e-5) - encode_from(1 - 1e-5)) / 2e-5);
    VOID(attn_encoder_free, layer);
}
END_TEST

START_TEST(a_norm_centers_and_scales)
{
    struct {
        uint32_t size, flags;
        int32_t dim;
    } options;
    void *norm;
    OK(attn_norm_options_init, &options, sizeof options);
    options.dim = 3;
    OK(attn_norm_create, &options, &norm);
    OK(attn_parameters_initialize, POINTER(attn_norm_parameters, norm), 0, (uint64_t)1);
    float x[] = {10, 20, 30}, y[3], dy[] = {0, 3, 0}, dx[3];
    OK(attn_norm_forward, context, norm, FLOATS(x, 3), FLOATS(y, 3), tape);
    OK(attn_norm_backward, context, norm, tape, FLOATS(dy, 3), FLOATS(dx, 3), NULL);
    NEAR(y[2], 10 / sqrt(200.0 / 3));
    NEAR(dx[1], 2 / sqrt(200.0 / 3));
    VOID(attn_norm_free, norm);
}
END_TEST

void add_layer_tests(TCase *tests)
{
    tcase_add_test(tests, a_norm_centers_and_scales);
    tcase_add_test(tests, attention_over_arrays_and_over_a_memory);
    tcase_add_test(tests, linear_and_its_gradients);
    tcase_add_test(tests, embedding);
    tcase_add_test(tests, cell);
    tcase_add_test(tests, encoder);
}
