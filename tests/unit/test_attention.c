/* Attention on inputs that have broken other libraries. `_i` is the GEMM mode. */
#include <math.h>
#include <sys/mman.h>

#include "support/trials/trial.h"

static attn_attention *plain_attention(int32_t score, int32_t mode)
{
    DEFAULTS(attention, options);
    options.score = score;
    options.mode = mode;
    return new_attention(&options);
}

static attn_status attend(int gemm_mode, const attn_attention *layer, attn_attention_args args)
{
    args.size = sizeof args;
    return attn_attention_forward(new_context(gemm_mode, 2), layer, &args);
}

static attn_tensor *column(const attn_tensor *vector)
{
    return RESHAPE(vector, vector->shape[0], 1);
}

/* The gradients of the queries, the keys, the values and the parameters. */
struct gradients {
    attn_tensor *of[4];
};

static struct gradients differentiate(int gemm_mode, attn_attention *layer,
                                      attn_attention_args args, const attn_tensor *output_gradient)
{
    attn_gradients *gradients = new_gradients(attn_attention_parameters(layer));
    struct gradients d = {{packed_copy(args.queries), packed_copy(args.keys),
                           packed_copy(args.values), all_gradients(gradients)}};
    attn_attention_backward_args backward = {.size = sizeof backward,
                                             .output_gradient = output_gradient,
                                             .queries_gradient = d.of[0],
                                             .keys_gradient = d.of[1],
                                             .values_gradient = d.of[2],
                                             .gradients = gradients};
    args.size = sizeof args;
    args.tape = new_tape();
    ASSERT_OK(attend(gemm_mode, layer, args));
    ASSERT_OK(
        attn_attention_backward(new_context(gemm_mode, 1), layer, args.tape, &args, &backward));
    return d;
}

static void check_blind_query(int gemm_mode, attn_attention *layer, const attn_tensor *mask)
{
    attn_attention_args args = {.queries = RANDOM(2, 4),
                                .keys = RANDOM(3, 4),
                                .values = RANDOM(3, 5),
                                .mask = RESHAPE(mask, 2, 3),
                                .output = RANDOM(2, 5),
                                .weights = RANDOM(2, 3)};
    ASSERT_OK(attend(gemm_mode, layer, args));
    ASSERT_IDENTICAL(narrow(args.weights, 0, 1, 1), ZEROS(3));
    ASSERT_IDENTICAL(narrow(args.output, 0, 1, 1), ZEROS(5));

    const double *with_weights = doubles_of(args.output);
    args.weights = NULL;
    args.output = RANDOM(2, 5);
    attn_tensor *output_gradient = RANDOM(2, 5);
    fill(narrow(output_gradient, 0, 0, 1), 0);
    struct gradients d = differentiate(gemm_mode, layer, args, output_gradient);
    ASSERT_CLOSE(args.output, with_weights, gemm_mode == ATTN_GEMM_DETERMINISTIC ? 0 : 1e-6);
    for (int i = 0; i < COUNT_OF(d.of); i++)
        ASSERT_IDENTICAL(d.of[i], ZEROS(element_count(d.of[i])));
}

START_TEST(a_query_that_sees_no_key_gets_and_gives_nothing)
{
    DEFAULTS(attention, options);
    options.query_dim = 4;
    for (options.score = 0; options.score <= ATTN_SCORE_GENERAL; options.score++)
        for (options.mode = 0; options.mode <= ATTN_MODE_SAMPLE; options.mode++) {
            describe_case("score %d, mode %d", options.score, options.mode);
            attn_attention *layer = new_attention(&options);
            check_blind_query(_i, layer, new_vector(ATTN_BOOL, LIST_OF(double, 1, 0, 1, 0, 0, 0)));
            check_blind_query(_i, layer, FLOAT_VECTOR(0, 1, 0, -INFINITY, -INFINITY, -INFINITY));
        }
}
END_TEST

START_TEST(no_keys_give_zeros_and_no_queries_nothing)
{
    attn_attention *layer = plain_attention(ATTN_SCORE_SCALED, ATTN_MODE_SOFT);
    attn_attention_args args = {
        .queries = RANDOM(2, 4), .keys = ZEROS(0, 4), .output = RANDOM(2, 4)};
    ASSERT_OK(attend(_i, layer, args));
    ASSERT_IDENTICAL(args.output, ZEROS(8));
    args = (attn_attention_args){.queries = ZEROS(0, 4),
                                 .keys = RANDOM(3, 4),
                                 .values = RANDOM(3, 4),
                                 .output = ZEROS(0, 4)};
    ASSERT_IDENTICAL(differentiate(_i, layer, args, ZEROS(0, 4)).of[1], ZEROS(12));
}
END_TEST

START_TEST(the_two_causal_alignments_differ)
{
    attn_attention *layer = plain_attention(ATTN_SCORE_SCALED, ATTN_MODE_SOFT);
    attn_attention_args args = {.causal = ATTN_CAUSAL_TOP_LEFT,
                                .queries = ZEROS(1, 1),
                                .keys = ZEROS(3, 1),
                                .values = column(FLOAT_VECTOR(1, 2, 6)),
                                .output = ZEROS(1, 1)};
    ASSERT_OK(attend(_i, layer, args));
    ASSERT_NEAR(element(args.output, 0), 1, 1e-6);
    args.causal = ATTN_CAUSAL_BOTTOM_RIGHT;
    ASSERT_OK(attend(_i, layer, args));
    ASSERT_NEAR(element(args.output, 0), 3, 1e-6);
}
END_TEST

START_TEST(lengths_follow_the_batch_axis_and_masks_must_fit)
{
    attn_attention *layer = plain_attention(ATTN_SCORE_SCALED, ATTN_MODE_SOFT);
    attn_attention_args args = {.queries = ZEROS(2, 2, 1),
                                .keys = RESHAPE(FLOAT_VECTOR(1, 2, 6, 10, 20, 60), 2, 3, 1),
                                .key_lengths = INTEGER_VECTOR(3, 1),
                                .output = ZEROS(2, 2, 1)};
    ASSERT_OK(attend(_i, layer, args));
    ASSERT_CLOSE(args.output, doubles_of(FLOAT_VECTOR(3, 3, 10, 10)), 1e-7);
    args.mask = ZEROS(2, 4);
    ASSERT_STATUS(attend(_i, layer, args), ATTN_INVALID_ARGUMENT, "[2, 4]");
    ASSERT_STATUS(attend(_i, layer, args), ATTN_INVALID_ARGUMENT, "[2, 2, 3]");
}
END_TEST

START_TEST(broadcast_inputs_act_as_their_copies)
{
    attn_attention *layer = plain_attention(ATTN_SCORE_SCALED, ATTN_MODE_SOFT);
    for (int array = 0; array < 3; array++)
        for (int axis = 0; axis < 4; axis++) {
            attn_tensor *in[] = {RANDOM(2, 2, 7, 5), RANDOM(2, 2, 19, 5), RANDOM(2, 2, 19, 3)};
            in[array]->strides[axis] = 0;
            attn_attention_args args = {
                .queries = in[0], .keys = in[1], .values = in[2], .output = ZEROS(2, 2, 7, 3)};
            attn_attention_args packed = {.queries = packed_copy(in[0]),
                                          .keys = packed_copy(in[1]),
                                          .values = packed_copy(in[2]),
                                          .output = ZEROS(2, 2, 7, 3)};
            ASSERT_OK(attend(_i, layer, args));
            ASSERT_OK(attend(_i, layer, packed));
            ASSERT_CLOSE(args.output, doubles_of(packed.output),
                         _i == ATTN_GEMM_DETERMINISTIC ? 0 : 1e-6);
        }
}
END_TEST

START_TEST(an_overlapping_output_is_refused)
{
    attn_attention *layer = plain_attention(ATTN_SCORE_SCALED, ATTN_MODE_SOFT);
    attn_tensor *both = RANDOM(6, 8), *before = packed_copy(both), *broadcast = ZEROS(3, 8);
    broadcast->strides[0] = 0;
    attn_attention_args args = {.queries = narrow(both, 0, 0, 3), .output = narrow(both, 0, 2, 3)};
    ASSERT_STATUS(attend(_i, layer, args), ATTN_INVALID_ARGUMENT, "output");
    args.output = broadcast;
    ASSERT_STATUS(attend(_i, layer, args), ATTN_INVALID_ARGUMENT, "output");
    args.output = narrow(both, 0, 3, 3);
    args.weights = narrow(args.output, 1, 0, 3);
    ASSERT_STATUS(attend(_i, layer, args), ATTN_INVALID_ARGUMENT, "weights");
    ASSERT_IDENTICAL(both, before);
    args = (attn_attention_args){.queries = narrow(both, 1, 0, 4), .output = narrow(both, 1, 4, 4)};
    ASSERT_OK(attend(_i, layer, args)); /* Interleaved, but apart. */
}
END_TEST

START_TEST(strides_above_two_to_the_31_work)
{
    const int64_t stride = (INT64_C(1) << 31) + 7;
    const size_t bytes = (size_t)(stride + 100) * sizeof(float);
    float *sparse = sizeof bytes < 8 ? MAP_FAILED
                                     : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (sparse == MAP_FAILED)
        SKIP("8 GiB of address space cannot be had");
    attn_attention *layer = plain_attention(ATTN_SCORE_SCALED, ATTN_MODE_SOFT);
    for (int axis = 0; axis < 2; axis++) { /* Between the items, then between the rows. */
        attn_tensor queries, output;
        attn_tensor_3d(&queries, ATTN_FLOAT32, sparse, 2, 2, 5)->strides[axis] = stride;
        attn_tensor_3d(&output, ATTN_FLOAT32, sparse + 50, 2, 2, 5)->strides[axis] = stride;
        attn_attention_args packed = {.queries = packed_copy(randomize(&queries, 1)),
                                      .output = ZEROS(2, 2, 5)};
        ASSERT_OK(attend(_i, layer, packed));
        ASSERT_OK(attend(_i, layer, (attn_attention_args){.queries = &queries, .output = &output}));
        ASSERT_CLOSE(&output, doubles_of(packed.output), 1e-6);
    }
    munmap(sparse, bytes);
}
END_TEST

static void check_against_reference(int gemm_mode, attn_attention *layer,
                                    attn_attention_options options, attn_attention_args args)
{
    int64_t queries = args.queries->shape[0], keys = args.keys->shape[0];
    struct attention_item item = {doubles_of(args.queries),
                                  doubles_of(args.keys),
                                  doubles_of(args.values),
                                  queries,
                                  keys,
                                  keys,
                                  .weights = new_doubles(queries * keys)};
    struct scope scope = {.table = table_of(attn_attention_parameters(layer))};
    args.output = ZEROS(queries, options.value_dim);
    ASSERT_OK(attend(gemm_mode, layer, args));
    ASSERT_CLOSE(args.output, reference_attention(scope, options, item), 1e-5);
    args.weights = ZEROS(queries, keys);
    ASSERT_OK(attend(gemm_mode, layer, args));
    ASSERT_CLOSE(args.weights, item.weights, 1e-5);
}

static attn_attention_options options_of_width(int32_t score, int32_t width)
{
    DEFAULTS(attention, options);
    options.score = score;
    options.query_dim = options.key_dim = options.value_dim = options.hidden_dim = width;
    options.key_heads = 1;
    return options;
}

START_TEST(scores_near_ten_thousand_stay_accurate)
{
    attn_attention_options options = options_of_width(ATTN_SCORE_DOT, 1);
    attn_attention *layer = new_attention(&options);
    attn_tensor *keys = ZEROS(300, 1), *queries = ZEROS(20, 1);
    for (int j = 0; j < 300; j++)
        set_element(keys, j, 10000 + draw_integer(-40, 40) / 4.0);
    for (int i = 0; i < 20; i++)
        set_element(queries, i, i % 2 ? -1 : 1);
    attn_attention_args args = {.queries = queries, .keys = keys, .values = RANDOM(300, 1)};
    check_against_reference(_i, layer, options, args);
    args.queries = narrow(queries, 0, 1, 1);
    check_against_reference(_i, layer, options, args);

    /* The backward pass rebuilds the weights, so each query's must still sum to 1. */
    args.output = ZEROS(1, 1);
    const attn_tensor *d_values = differentiate(_i, layer, args, fill(ZEROS(1, 1), 1)).of[2];
    double sum = 0;
    for (int j = 0; j < 300; j++)
        sum += element(d_values, j);
    ASSERT_NEAR(sum, 1, 1e-5);
}
END_TEST

START_TEST(additive_inputs_near_a_hundred_stay_accurate)
{
    attn_attention_options options = options_of_width(ATTN_SCORE_ADDITIVE, 2);
    attn_attention *layer = new_attention(&options);
    const attn_tensor *identity = RESHAPE(FLOAT_VECTOR(1, 0, 0, 1), 2, 2);
    ASSERT_OK(attn_parameters_set(attn_attention_parameters(layer), "query.weight", identity));
    ASSERT_OK(attn_parameters_set(attn_attention_parameters(layer), "key.weight", identity));
    attn_tensor *queries = RANDOM(12, 2), *keys = RANDOM(23, 2);
    for (int i = 0; i < 24; i++)
        set_element(queries, i, element(queries, i) + DRAW_FROM(100, -100, 0));
    for (int i = 0; i < 46; i++)
        set_element(keys, i, element(keys, i) + DRAW_FROM(100, -100, 0));
    check_against_reference(
        _i, layer, options,
        (attn_attention_args){.queries = queries, .keys = keys, .values = RANDOM(23, 2)});
}
END_TEST

START_TEST(a_nan_score_picks_no_key_out_of_range)
{
    for (int mode = ATTN_MODE_HARD; mode <= ATTN_MODE_SAMPLE; mode++) {
        attn_attention *layer = plain_attention(ATTN_SCORE_DOT, mode);
        attn_attention_args args = {.queries = column(FLOAT_VECTOR(NAN, 1, INFINITY)),
                                    .keys = column(FLOAT_VECTOR(1, NAN, 2)),
                                    .values = column(FLOAT_VECTOR(3, 4, 5)),
                                    .output = ZEROS(3, 1),
                                    .weights = ZEROS(3, 3)};
        differentiate(_i, layer, args, RANDOM(3, 1));
        for (int i = 0; i < 3; i++) {
            double value = element(args.output, i);
            ASSERT_THAT(isnan(value) || value == 0 || value == 3 || value == 4 || value == 5,
                        "query %d got %g, which is no key's value", i, value);
        }
    }
}
END_TEST

START_TEST(hard_attention_takes_the_first_of_a_tie)
{
    attn_attention *layer = plain_attention(ATTN_SCORE_DOT, ATTN_MODE_HARD);
    attn_tensor *keys = ZEROS(5000, 1), *values = RANDOM(5000, 3);
    const int best[] = {277, 278, 300, 1500, 4999};
    for (int i = 0; i < COUNT_OF(best); i++)
        set_element(keys, best[i], 1);
    for (int queries = 1; queries < 50; queries += 40) {
        attn_attention_args args = {.queries = fill(ZEROS(queries, 1), 1),
                                    .keys = keys,
                                    .values = values,
                                    .output = ZEROS(queries, 3)};
        ASSERT_OK(attend(_i, layer, args));
        ASSERT_IDENTICAL(narrow(args.output, 0, queries - 1, 1), narrow(values, 0, best[0], 1));
    }
}
END_TEST

START_TEST(samples_follow_the_softmax)
{
    enum {
        DRAWS = 4000,
        KEYS = 600
    };
    const int places[] = {0, 255, 256, 599};
    attn_tensor *keys = fill(ZEROS(KEYS, 1), -100), *values = ZEROS(KEYS, 4);
    for (int i = 0; i < 4; i++) {
        set_element(keys, places[i], log(i + 1));
        set_element(values, places[i] * 4 + i, 1);
    }
    attn_attention_args args = {.seed = 1,
                                .queries = fill(ZEROS(DRAWS, 1), 1),
                                .keys = keys,
                                .values = values,
                                .output = ZEROS(DRAWS, 4)};
    ASSERT_OK(attend(_i, plain_attention(ATTN_SCORE_DOT, ATTN_MODE_SAMPLE), args));
    const double *first = doubles_of(args.output);
    args.seed = 2;
    ASSERT_OK(attend(_i, plain_attention(ATTN_SCORE_DOT, ATTN_MODE_SAMPLE), args));
    double shares[4] = {0}, agreement = 0;
    for (int i = 0; i < 4 * DRAWS; i++) {
        shares[i % 4] += first[i] / DRAWS;
        agreement += first[i] * element(args.output, i) / DRAWS;
    }
    for (int i = 0; i < 4; i++) /* Within four standard deviations. */
        ASSERT_NEAR(shares[i], (i + 1) / 10.0, 0.031);
    ASSERT_NEAR(agreement, 0.3, 0.031); /* The sum of the squared probabilities. */
}
END_TEST

START_TEST(a_draw_follows_its_stream_and_not_its_place)
{
    attn_attention *layer = plain_attention(ATTN_SCORE_SCALED, ATTN_MODE_SAMPLE);
    attn_attention_args all = {.seed = 5,
                               .queries = RANDOM(3, 2, 20, 4),
                               .keys = RANDOM(3, 2, 30, 4),
                               .output = ZEROS(3, 2, 20, 4)};
    attn_attention_args last = {.seed = 5,
                                .queries = narrow(all.queries, 0, 2, 1),
                                .keys = narrow(all.keys, 0, 2, 1),
                                .streams = INTEGER_VECTOR(2),
                                .output = ZEROS(1, 2, 20, 4)};
    ASSERT_OK(attend(_i, layer, all));
    ASSERT_OK(attend(_i, layer, last));
    ASSERT_IDENTICAL(last.output, narrow(all.output, 0, 2, 1));
}
END_TEST

void add_tests(void)
{
    add_loop_test(a_query_that_sees_no_key_gets_and_gives_nothing, GEMM_MODES);
    add_loop_test(no_keys_give_zeros_and_no_queries_nothing, GEMM_MODES);
    add_loop_test(the_two_causal_alignments_differ, GEMM_MODES);
    add_loop_test(lengths_follow_the_batch_axis_and_masks_must_fit, GEMM_MODES);
    add_loop_test(broadcast_inputs_act_as_their_copies, GEMM_MODES);
    add_test(an_overlapping_output_is_refused);
    add_loop_test(strides_above_two_to_the_31_work, GEMM_MODES);
    add_loop_test(scores_near_ten_thousand_stay_accurate, GEMM_MODES);
    add_loop_test(additive_inputs_near_a_hundred_stay_accurate, GEMM_MODES);
    add_loop_test(a_nan_score_picks_no_key_out_of_range, GEMM_MODES);
    add_loop_test(hard_attention_takes_the_first_of_a_tie, GEMM_MODES);
    add_loop_test(samples_follow_the_softmax, GEMM_MODES);
    add_loop_test(a_draw_follows_its_stream_and_not_its_place, GEMM_MODES);
}
