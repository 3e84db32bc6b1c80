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

    /* A search slices the weights in other places than scoring does. */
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

void add_tests(void)
{
    add_loop_test(a_narrow_model_computes_with_the_values_that_it_keeps, 120);
    add_loop_test(deterministic_bits_ignore_the_batch_and_the_threads, 12);
    add_loop_test(a_narrow_layer_has_the_backward_pass_of_its_values, 12);
    add_loop_test(a_narrow_model_is_not_trained, 2);
}
