/* Layers and models in bfloat16 and int8. */
#include <math.h>

#include "support/trials/model.h"

static int32_t narrow_precision(int index)
{
    return index % 2 ? ATTN_PRECISION_INT8 : ATTN_PRECISION_BFLOAT16;
}

static attn_model_options draw_either(int index, enum scale scale)
{
    attn_model_options options =
        index / 2 % 2 ? draw_transformer_options(scale) : draw_model_options(scale);
    options.mode = ATTN_MODE_SOFT; /* Rounding could turn a hard choice. */
    return options;
}

/* A float32 model with the very values that `model` keeps. */
static attn_model *widened(attn_model *model, const attn_model_options *options)
{
    attn_model *copy = new_model(options);
    const attn_parameters *table = attn_model_parameters(model);
    for (int32_t i = 0; i < attn_parameters_count(table); i++) {
        const char *name = attn_parameters_name(table, i);
        ASSERT_OK(
            attn_parameters_set(attn_model_parameters(copy), name, get_parameter(table, name)));
    }
    return copy;
}

/* The BLAS gets the weights widened, so there only the order of the sums differs. Elsewhere the
 * inputs may be rounded to eight bits. */
START_TEST(a_narrow_model_computes_with_the_values_that_it_keeps)
{
    attn_context *context = start_case(_i);
    attn_model_options options = draw_either(_i, _i < 12 ? LARGE : SMALL);
    attn_model *model = new_model(&options);
    const attn_tensor *before = all_parameters(attn_model_parameters(model));
    ASSERT_OK(attn_parameters_convert(attn_model_parameters(model), narrow_precision(_i)));
    ck_assert_int_eq(attn_parameters_precision(attn_model_parameters(model)), narrow_precision(_i));
    ASSERT_CLOSE(all_parameters(attn_model_parameters(model)), doubles_of(before), 1.0 / 253);

    const attn_model *wide = widened(model, &options);
    attn_batch batch = draw_batch(&options, 7, 5);
    const attn_hypotheses *found = score_pairs(context, model, &batch),
                          *expected = score_pairs(context, wide, &batch);
    double tolerance = _i % GEMM_MODES == ATTN_GEMM_BLAS ? 1e-4 : 0.15;
    for (int item = 0; item < 7; item++)
        assert_same_hypothesis(hypothesis_of(found, item, 0), hypothesis_of(expected, item, 0),
                               tolerance);

    /* A search slices the weights in other places than scoring does. Beside int8 weights, it
     * keeps a Transformer's keys and values in bfloat16. */
    if (narrow_precision(_i) == ATTN_PRECISION_INT8 &&
        options.architecture == ATTN_ARCHITECTURE_TRANSFORMER)
        tolerance = fmax(tolerance, 2e-3);
    DEFAULTS(search, search);
    search.max_length = 3;
    search.max_length_ratio = 0;
    search.flags = ATTN_SEARCH_KEEP_WEIGHTS;
    attn_batch pair = pair_of(&batch, 0);
    attn_hypothesis best = hypothesis_of(translate(context, model, &pair, &search), 0, 0);
    attn_tensor target;
    pair.target = attn_tensor_2d(&target, ATTN_INT32, best.tokens, 1, best.length);
    assert_same_hypothesis(best, hypothesis_of(score_pairs(context, wide, &pair), 0, 0), tolerance);
}
END_TEST

/* Past 128 positions, its attention is rounded further, whatever else is in the batch. */
START_TEST(a_long_source_in_int8_is_near_float32)
{
    draw_seed(_i);
    attn_model_options options = draw_transformer_options(LARGE);
    options.max_positions *= 4;
    attn_model *model = new_model(&options);
    ASSERT_OK(attn_parameters_convert(attn_model_parameters(model), ATTN_PRECISION_INT8));
    const attn_model *wide = widened(model, &options);
    attn_batch batch = draw_batch(&options, 3, 301);
    batch.source_lengths = INTEGER_VECTOR(128, 129, 301);
    DEFAULTS(search, search);
    search.max_length = 3;
    search.max_length_ratio = 0;
    search.flags = ATTN_SEARCH_KEEP_WEIGHTS;
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 2);
    const attn_hypotheses *together = translate(context, model, &batch, &search);
    for (int item = 0; item < 3; item++) {
        attn_batch pair = pair_of(&batch, item);
        attn_hypothesis best = hypothesis_of(translate(context, model, &pair, &search), 0, 0);
        assert_same_hypothesis(best, hypothesis_of(together, item, 0), 0);
        attn_tensor target;
        pair.target = attn_tensor_2d(&target, ATTN_INT32, best.tokens, 1, best.length);
        assert_same_hypothesis(best, hypothesis_of(score_pairs(context, wide, &pair), 0, 0), 0.1);
    }
}
END_TEST

START_TEST(deterministic_bits_ignore_the_batch_and_the_threads)
{
    draw_seed(_i);
    attn_model_options options = draw_either(_i, LARGE);
    attn_model *model = new_model(&options);
    ASSERT_OK(attn_parameters_convert(attn_model_parameters(model), narrow_precision(_i)));
    attn_batch batch = draw_batch(&options, 5, 6);
    DEFAULTS(search, search);
    search.max_length = 2;
    search.max_length_ratio = 0.5F;
    const attn_hypotheses *together =
        translate(new_context(ATTN_GEMM_DETERMINISTIC, 3), model, &batch, &search);
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 1);
    for (int item = 0; item < 5; item++) {
        attn_batch one = pair_of(&batch, item);
        assert_same_hypothesis(hypothesis_of(translate(context, model, &one, &search), 0, 0),
                               hypothesis_of(together, item, 0), 0);
    }
}
END_TEST

START_TEST(a_narrow_layer_has_the_backward_pass_of_its_values)
{
    attn_context *context = start_case(_i);
    attn_linear_options options = {sizeof options, 0, draw_width(SMALL), draw_width(LARGE), 0};
    attn_linear *layer = new_linear(&options);
    ASSERT_OK(attn_parameters_convert(attn_linear_parameters(layer), narrow_precision(_i)));
    attn_tape *tape = new_tape();
    attn_tensor *dy = ZEROS(options.output_dim), *dx = ZEROS(options.input_dim);
    int unit = draw_integer(0, options.output_dim - 1);
    set_element(dy, unit, 1);
    ASSERT_OK(attn_linear_forward(context, layer, RANDOM(options.input_dim),
                                  ZEROS(options.output_dim), tape));
    ASSERT_OK(attn_linear_backward(context, layer, tape, dy, dx, NULL));
    ASSERT_IDENTICAL(dx,
                     narrow(get_parameter(attn_linear_parameters(layer), "weight"), 0, unit, 1));

    ASSERT_OK(attn_parameters_convert(attn_linear_parameters(layer), ATTN_PRECISION_FLOAT32));
    ASSERT_IDENTICAL(dx,
                     narrow(get_parameter(attn_linear_parameters(layer), "weight"), 0, unit, 1));
    ASSERT_STATUS(attn_linear_backward(context, layer, tape, dy, dx, NULL), ATTN_STALE, "changed");
}
END_TEST

START_TEST(a_narrow_model_is_not_trained)
{
    attn_model_options options = plain_model_options(4, 6);
    attn_model *model = new_model(&options);
    attn_trainer *trainer = new_trainer(model, NULL), *refused;
    ASSERT_OK(attn_parameters_convert(attn_model_parameters(model), narrow_precision(_i)));
    attn_batch batch = draw_batch(&options, 2, 3);
    ASSERT_STATUS(attn_trainer_create(model, NULL, &refused), ATTN_INVALID_ARGUMENT,
                  _i ? "int8" : "bfloat16");
    ASSERT_STATUS(attn_trainer_step(new_context(0, 1), trainer, &batch, NULL),
                  ATTN_INVALID_ARGUMENT, "float32");
}
END_TEST

static double relative_error(const attn_tensor *found, const attn_tensor *expected)
{
    double error = 0, size = 0;
    for (int64_t i = 0; i < element_count(found); i++) {
        error += pow(element(found, i) - element(expected, i), 2);
        size += pow(element(expected, i), 2);
    }
    return sqrt(error / size);
}

START_TEST(bfloat16_products_give_nearly_the_same_gradient)
{
    draw_seed(_i);
    attn_model_options options = draw_either(_i, _i < 8 ? LARGE : SMALL);
    if (options.architecture == ATTN_ARCHITECTURE_TRANSFORMER)
        options.activation = ATTN_ACTIVATION_SILU; /* Rounding moves units across a kink. */
    options.readout_activation = ATTN_ACTIVATION_TANH;
    options.cell = options.cell == ATTN_CELL_RNN_RELU ? ATTN_CELL_GRU : options.cell;
    attn_model *model = new_model(&options);
    attn_batch batch = draw_batch(&options, _i == 0 ? 300 : 9, 9);
    const attn_tensor *gradients[3];
    for (int i = 0; i < 3; i++) {
        attn_trainer *trainer = new_trainer(model, NULL);
        ASSERT_OK(attn_trainer_set_precision(trainer, i > 0));
        ASSERT_OK(attn_trainer_backward(new_context(ATTN_GEMM_DETERMINISTIC, 1 + i), trainer,
                                        &batch, NULL));
        gradients[i] = all_gradients(attn_trainer_gradients(trainer));
    }
    ck_assert_double_gt(relative_error(gradients[1], gradients[0]), 1e-5);
    ck_assert_double_lt(relative_error(gradients[1], gradients[0]), 0.04);
    ASSERT_IDENTICAL(gradients[2], gradients[1]);
}
END_TEST

static attn_attention *attention_in(int32_t precision, attn_attention_options options, int seed)
{
    draw_seed(seed);
    options.precision = precision;
    return new_attention(&options);
}

START_TEST(attention_in_bfloat16_is_near_float32)
{
    attn_context *context = start_case(_i);
    DEFAULTS(attention, options);
    options.heads = draw_integer(1, 3);
    int width = options.query_dim = options.heads * DRAW_FROM(5, 16, 33);
    options.projections = (uint32_t)draw_integer(0, 15);
    int queries = DRAW_FROM(1, 11, 70), keys = DRAW_FROM(3, 37, 301), causal = draw_integer(0, 2);
    bool shares = draw_one_in(2);
    attn_attention *layers[] = {attention_in(0, options, _i), attention_in(1, options, _i)};
    attn_attention_args args = {.size = sizeof args,
                                .causal = causal,
                                .queries = RANDOM(2, queries, width),
                                .keys = scattered_copy(RANDOM(2, keys, width)),
                                .values = shares ? NULL : RANDOM(2, keys, width),
                                .key_lengths = INTEGER_VECTOR(keys, keys - 2),
                                .tape = new_tape()};
    attn_attention_backward_args backward = {.size = sizeof backward,
                                             .output_gradient = RANDOM(2, queries, width)};
    const attn_tensor *outputs[2], *gradients[2];
    for (int i = 0; i < 2; i++) {
        outputs[i] = args.output = ZEROS(2, queries, width);
        gradients[i] = backward.keys_gradient = ZEROS(2, keys, width);
        ASSERT_OK(attn_attention_forward(context, layers[i], &args));
        ASSERT_OK(attn_attention_backward(context, layers[i], args.tape, &args, &backward));
    }
    ck_assert_double_lt(relative_error(outputs[1], outputs[0]), 0.01);
    ck_assert(queries == 1 || _i % GEMM_MODES == ATTN_GEMM_BLAS ||
              relative_error(outputs[1], outputs[0]) > 1e-5);
    ASSERT_CLOSE(gradients[1], doubles_of(gradients[0]), 0.03);

    /* A memory that grew, and whose items were swapped. */
    attn_memory *memory = new_memory(context, layers[1], narrow(args.keys, 1, 0, 1),
                                     shares ? NULL : narrow(args.values, 1, 0, 1), NULL);
    ASSERT_OK(attn_memory_append(context, memory, narrow(args.keys, 1, 1, keys - 1),
                                 shares ? NULL : narrow(args.values, 1, 1, keys - 1),
                                 INTEGER_VECTOR(keys - 1, keys - 3)));
    ASSERT_OK(attn_memory_reorder(memory, INTEGER_VECTOR(1, 1, 0)));
    args.keys = args.values = args.key_lengths = NULL;
    args.memory = memory;
    args.items = INTEGER_VECTOR(2, 0);
    args.output = ZEROS(2, queries, width);
    ASSERT_OK(attn_attention_forward(context, layers[1], &args));
    ck_assert_double_lt(relative_error(args.output, outputs[0]), 0.01);
    ck_assert_double_gt(relative_error(args.output, outputs[0]), 1e-5);
    ASSERT_STATUS(attn_attention_backward(context, layers[1], args.tape, &args, &backward),
                  ATTN_UNSUPPORTED, "bfloat16");
}
END_TEST

void add_tests(void)
{
    add_loop_test(bfloat16_products_give_nearly_the_same_gradient, 40);
    add_loop_test(attention_in_bfloat16_is_near_float32, 90);
    add_loop_test(a_narrow_model_computes_with_the_values_that_it_keeps, 120);
    add_loop_test(a_long_source_in_int8_is_near_float32, 6);
    add_loop_test(deterministic_bits_ignore_the_batch_and_the_threads, 12);
    add_loop_test(a_narrow_layer_has_the_backward_pass_of_its_values, 12);
    add_loop_test(a_narrow_model_is_not_trained, 2);
}
