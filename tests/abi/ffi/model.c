/* A model learns one pair, and keeps it through each kind of file. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "foreign.h"

enum {
    TOKENS = 8
};

static const int32_t source[] = {4, 5, 3}, target[] = {7, 6, 5, 3};

struct model_options {
    uint32_t size, flags;
    int32_t source_vocabulary, target_vocabulary, start_id, end_id, embedding_dim, encoder_dim,
        decoder_dim, encoder_layers, decoder_layers, cell, wiring, score, mode, attention_dim,
        heads, readout_dim;
};

struct trainer_options {
    uint32_t size;
    int32_t optimizer;
    uint64_t seed;
    float learning_rate, beta1, beta2, epsilon, weight_decay, clip_norm, label_smoothing;
    float dropouts[3], average_decay;
    int32_t estimator;
};

struct batch {
    uint32_t size, flags;
    struct tensor *source, *source_lengths, *target, *target_lengths;
};
#define THE_PAIR                                                                                   \
    (&(struct batch){.size = sizeof(struct batch),                                                 \
                     .source = INTEGERS(source, 1, 3),                                             \
                     .target = INTEGERS(target, 1, 4)})

struct report {
    uint32_t size;
    float gradient_norm;
    int64_t tokens;
    double loss, cross_entropy;
};

static char path[4096], bytes[1 << 16];

static void make_file(void)
{
    snprintf(path, sizeof path, "%s/attn-ffi-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    ck_assert_int_eq(close(mkstemp(path)), 0);
}

static size_t read_and_remove_file(void)
{
    FILE *file = fopen(path, "rb");
    ck_assert_ptr_nonnull(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    ck_assert(feof(file));
    fclose(file);
    unlink(path);
    return size;
}

void *new_model(void)
{
    struct model_options options;
    void *model;
    OK(attn_model_options_init, &options, sizeof options);
    options.source_vocabulary = options.target_vocabulary = TOKENS;
    options.embedding_dim = options.encoder_dim = options.readout_dim = 8;
    OK(attn_model_create, &options, &model);
    OK(attn_model_get_options, model, &options);
    ck_assert_int_eq(options.decoder_dim, 8);
    return model;
}

static void *train(void *model)
{
    struct trainer_options options;
    void *trainer;
    OK(attn_parameters_initialize, POINTER(attn_model_parameters, model), 0, (uint64_t)1);
    OK(attn_trainer_options_init, &options, sizeof options);
    options.average_decay = 0.5F;
    OK(attn_trainer_create, model, &options, &trainer);
    OK(attn_trainer_set_learning_rate, trainer, 0.03F);
    OK(attn_trainer_set_seed, trainer, (uint64_t)1 << 40);
    OK(attn_trainer_set_precision, trainer, INT32(attn_context_has_bfloat16, context));
    OK(attn_trainer_get_options, trainer, &options);
    ck_assert(options.learning_rate == 0.03F && options.seed == (uint64_t)1 << 40);
    for (int i = 0; i < 40; i++)
        OK(attn_trainer_step, context, trainer, THE_PAIR, NULL);
    return trainer;
}

static void assert_translates_and_free(void *model)
{
    void *results;
    struct hypothesis best = {.size = sizeof best};
    VOID(attn_model_free, POINTER(attn_model_retain, model));
    OK(attn_model_translate, context, model, THE_PAIR, NULL, &results);
    OK(attn_hypotheses_get, results, 0, 0, &best);
    ck_assert_int_eq(best.length, 4);
    ck_assert_mem_eq(best.tokens, target, sizeof target);
    VOID(attn_hypotheses_free, results);
    VOID(attn_model_free, model);
}

START_TEST(equal_biases_alone_make_all_tokens_equally_likely)
{
    void *model = new_model(), *results, *trainer;
    void *table = POINTER(attn_model_parameters, model);
    float bias[TOKENS] = {1, 1, 1, 1, 1, 1, 1, 1};
    OK(attn_parameters_set, table, "decoder.output.bias", FLOATS(bias, TOKENS));
    struct hypothesis pair = {.size = sizeof pair};
    OK(attn_model_score, context, model, THE_PAIR, &results);
    OK(attn_hypotheses_get, results, 0, 0, &pair);
    NEAR(pair.log_probability, -4 * log(TOKENS));
    NEAR(pair.weights[0], 1.0 / 3);

    struct report report = {.size = sizeof report};
    OK(attn_trainer_create, model, NULL, &trainer);
    OK(attn_trainer_backward, context, trainer, THE_PAIR, &report);
    NEAR(report.cross_entropy, 4 * log(TOKENS));
    void *gradients = POINTER(attn_trainer_gradients, trainer);
    OK(attn_gradients_get, gradients, "decoder.output.bias", FLOATS(bias, TOKENS));
    NEAR(bias[7], 4.0 / TOKENS - 1);
    OK(attn_trainer_update, context, trainer, (int64_t)0, NULL);
    read_parameter(table, "decoder.output.bias", bias);
    NEAR(bias[7], 1.001); /* Adam's first step is its learning rate. */
    VOID(attn_hypotheses_free, results);
    VOID(attn_trainer_free, trainer);
    VOID(attn_model_free, model);
}
END_TEST

START_TEST(a_model_of_our_own_encodes_but_is_not_exported)
{
    void *model = new_model();
    float bias[3 * 8] = {[2 * 8] = 1}, states[3][2 * 8];
    OK(attn_parameters_set, POINTER(attn_model_parameters, model), "encoder.bias_ih_l0",
       FLOATS(bias, 3 * 8L));
    OK(attn_model_encode, context, model, THE_PAIR, FLOATS(states, 1, 3, 2 * 8L));
    NEAR(states[1][0], 0.75 * tanh(1)); /* Each step goes half of the way that is left. */

    make_file();
    unlink(path);
    ck_assert_int_ne(INT32(attn_model_export, model, path), 0);
    ck_assert_int_ne(access(path, F_OK), 0);
    VOID(attn_model_free, model);
}
END_TEST

START_TEST(a_checkpoint)
{
    void *model = new_model(), *trainer = train(model), *average;
    make_file();
    OK(attn_trainer_save, trainer, path, "here", sizeof "here");
    VOID(attn_trainer_free, trainer);
    assert_translates_and_free(model);

    size_t size;
    OK(attn_trainer_load, path, &model, &trainer);
    unlink(path);
    ck_assert_int_eq(INT64(attn_trainer_updates, trainer), 40);
    ck_assert_str_eq(TEXT(attn_trainer_position, trainer, &size), "here");
    ck_assert_uint_eq(size, sizeof "here");
    OK(attn_trainer_average, trainer, &average);
    VOID(attn_trainer_free, trainer);
    assert_translates_and_free(average);
    assert_translates_and_free(model);
}
END_TEST

START_TEST(a_model_file)
{
    void *model = new_model(), *file;
    VOID(attn_trainer_free, train(model));
    make_file();
    OK(attn_model_set_asset, model, "note", "kept", sizeof "kept");
    OK(attn_model_save, model, path);
    VOID(attn_model_free, model);

    size_t size;
    OK(attn_model_load, path, &model);
    ck_assert_str_eq(TEXT(attn_model_asset_name, model, 0), "note");
    ck_assert_str_eq(TEXT(attn_model_asset, model, "note", &size), "kept");
    struct model_options options = {.size = sizeof options};
    void *wider;
    OK(attn_model_get_options, model, &options);
    options.target_vocabulary++;
    OK(attn_model_create_like, model, &options, &wider);
    ck_assert_str_eq(TEXT(attn_model_asset, wider, "note", &size), "kept");
    VOID(attn_model_free, wider);
    assert_translates_and_free(model);
    OK(attn_file_open, path, &file);
    ck_assert_str_eq(TEXT(attn_file_metadata, file, "attn.format", &size), "1");
    VOID(attn_file_free, file);
    OK(attn_model_load_memory, bytes, read_and_remove_file(), &model);
    assert_translates_and_free(model);
}
END_TEST

START_TEST(a_file_of_parameters)
{
    void *model = new_model(), *other = new_model(), *file;
    void *table = POINTER(attn_model_parameters, model);
    VOID(attn_trainer_free, train(model));
    make_file();
    OK(attn_parameters_save, table, path);
    OK(attn_file_open_memory, bytes, read_and_remove_file(), &file);
    ck_assert_int_eq(INT32(attn_file_count, file), INT32(attn_parameters_count, table));

    static float stored[1024], held[1024];
    struct tensor view;
    const char *name = TEXT(attn_file_name, file, 0);
    OK(attn_file_describe, file, name, &view);
    view.data = stored;
    OK(attn_file_read, file, name, &view);
    read_parameter(table, name, held);
    ck_assert(held[0] != 0);
    ck_assert_mem_eq(stored, held, sizeof held);
    OK(attn_parameters_load, POINTER(attn_model_parameters, other), file, NULL, 0U);
    VOID(attn_file_free, file);
    VOID(attn_model_free, model);
    assert_translates_and_free(other);
}
END_TEST

START_TEST(the_pair_survives_narrow_weights)
{
    void *model = new_model(), *loaded;
    VOID(attn_trainer_free, train(model));
    make_file();
    OK(attn_parameters_convert, POINTER(attn_model_parameters, model), 1);
    OK(attn_model_save, model, path);
    struct {
        uint32_t size, flags;
        const int32_t *precision;
    } args = {sizeof args, 0, &(int32_t){2}};
    if (_i)
        OK(attn_model_load_with, path, &args, &loaded);
    else
        OK(attn_model_load_as, path, 2, &loaded);
    unlink(path);
    ck_assert_int_eq(INT32(attn_parameters_precision, POINTER(attn_model_parameters, loaded)), 2);
    assert_translates_and_free(model);
    assert_translates_and_free(loaded);
}
END_TEST

START_TEST(an_ensemble_with_a_partly_frozen_member)
{
    void *models[] = {new_model(), new_model()}, *trainer, *ensemble;
    VOID(attn_trainer_free, train(models[0]));
    VOID(attn_trainer_free, train(models[1]));
    float before[TOKENS], after[TOKENS];
    read_parameter(POINTER(attn_model_parameters, models[1]), "bridge.bias", before);
    OK(attn_trainer_create, models[1], NULL, &trainer);
    OK(attn_trainer_freeze, trainer, "bridge.");
    OK(attn_trainer_step, context, trainer, THE_PAIR, NULL);
    VOID(attn_trainer_free, trainer);
    read_parameter(POINTER(attn_model_parameters, models[1]), "bridge.bias", after);
    ck_assert_mem_eq(before, after, sizeof after);

    OK(attn_model_create_ensemble, 2, models, &ensemble);
    VOID(attn_model_free, models[0]);
    VOID(attn_model_free, models[1]);
    assert_translates_and_free(ensemble);
}
END_TEST

START_TEST(a_layer_is_trained_and_restored_without_a_model)
{
    struct {
        uint32_t size, flags;
        int32_t input_dim, output_dim;
    } options;
    void *linear, *trainer;
    OK(attn_linear_options_init, &options, sizeof options);
    options.input_dim = 1;
    options.output_dim = 2;
    OK(attn_linear_create, &options, &linear);
    void *table = POINTER(attn_linear_parameters, linear);
    OK(attn_trainer_create_for_layers, 1, &table, NULL, &trainer);
    make_file();
    OK(attn_trainer_save, trainer, path, NULL, (size_t)0);

    float x = 1, logits[2], loss, bias[2];
    OK(attn_dropout, context, FLOATS(&x, 1, 1), 0.5F, (uint64_t)1 << 40, FLOATS(&x, 1, 1));
    ck_assert(x == 0 || x == 2);
    OK(attn_linear_forward, context, linear, FLOATS(&x, 1, 1), FLOATS(logits, 1, 2), tape);
    OK(attn_cross_entropy, context, FLOATS(logits, 1, 2), INTEGERS(&(int32_t){1}, 1), 0.5F,
       FLOATS(&loss, 1), FLOATS(logits, 1, 2));
    NEAR(loss, log(2));
    NEAR(logits[1], -0.25);
    OK(attn_linear_backward, context, linear, tape, FLOATS(logits, 1, 2), NULL,
       POINTER(attn_trainer_gradients, trainer));
    OK(attn_trainer_update, context, trainer, (int64_t)1, NULL);
    read_parameter(table, "bias", bias);
    NEAR(bias[1], 0.001);
    OK(attn_trainer_restore, trainer, path);
    unlink(path);
    read_parameter(table, "bias", bias);
    NEAR(bias[1], 0);
    VOID(attn_linear_free, linear);
    VOID(attn_trainer_free, trainer);
}
END_TEST

void add_model_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_pair_survives_narrow_weights, 0, 2);
    tcase_add_test(tests, a_model_of_our_own_encodes_but_is_not_exported);
    tcase_add_test(tests, equal_biases_alone_make_all_tokens_equally_likely);
    tcase_add_test(tests, a_checkpoint);
    tcase_add_test(tests, an_ensemble_with_a_partly_frozen_member);
    tcase_add_test(tests, a_layer_is_trained_and_restored_without_a_model);
    tcase_add_test(tests, a_model_file);
    tcase_add_test(tests, a_file_of_parameters);
}
