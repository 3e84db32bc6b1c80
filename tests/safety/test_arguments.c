/* Every export refuses each of its arguments spoiled, and takes a NULL handle as documented. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "faults.h"
#include "host.h"
#include "support/trials/model.h"

START_TEST(contexts_and_views)
{
    DEFAULTS(context, options);
    EACH_FAULT_OF_CREATING(context, OPTIONS(options));
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    EACH_FAULT(attn_gemm(NEEDED(context), 1, ARRAY(RANDOM(2, 3)), ARRAY(RANDOM(3, 4)), 0,
                         ARRAY(RANDOM(2, 4))));
    GIVES_NOTHING(attn_context_threads(NULL));
    GIVES_NOTHING(attn_context_isa(NULL));
    GIVES_NOTHING(attn_context_blas(NULL));
    DOES_NOTHING(attn_context_cancel(NULL));
    DOES_NOTHING(attn_context_resume(NULL));
    GIVES_NOTHING(attn_tensor_1d(NULL, ATTN_FLOAT32, NULL, 1));
    GIVES_NOTHING(attn_tensor_2d(NULL, ATTN_FLOAT32, NULL, 1, 1));
    GIVES_NOTHING(attn_tensor_3d(NULL, ATTN_FLOAT32, NULL, 1, 1, 1));
    GIVES_NOTHING(attn_tensor_4d(NULL, ATTN_FLOAT32, NULL, 1, 1, 1, 1));
    GIVES_NOTHING(attn_status_name(-1) == NULL);
    GIVES_NOTHING(attn_check_version(ATTN_VERSION_MAJOR + 1, 0) == ATTN_OK);
    GIVES_NOTHING(attn_last_error() == NULL);
    GIVES_NOTHING(attn_version() == NULL);

    attn_tensor huge;
    attn_tensor_4d(&huge, ATTN_FLOAT32, &huge, INT64_MAX, INT64_MAX, -5, INT64_MIN);
    ASSERT_STATUS(attn_gemm(context, 1, &huge, &huge, 0, &huge), ATTN_INVALID_ARGUMENT, "a:");
}
END_TEST

static const void *spoil_search_options(attn_search_options options)
{
    options.banned = ARRAY_WITH(MAY_BE_NULL | ANY_WIDTH, INTEGER_VECTOR(4, 5));
    options.prefixes =
        ARRAY_WITH(MAY_BE_NULL | ANY_WIDTH | ANY_VALUES, RANDOM_INTEGERS(0, 1, 2, 2));
    options.streams = STREAMS;
    options.source_lengths = STREAMS;
    return OPTIONS(options);
}

START_TEST(searches_and_hypotheses)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    DEFAULTS(search, options);
    options.start_id = 0;
    options.attachment_dim = 3;
    EACH_FAULT_OF_CREATING(search, NEEDED(spoil_search_options(options)),
                           strikes("items is -1") ? -1 : 2, strikes("vocabulary is -1") ? -1 : 6);
    attn_search *search = new_search(&options, 2, 6);
    EACH_FAULT(
        attn_search_advance(NEEDED(context), NEEDED(search),
                            ARGS(attn_search_args, .scores = ARRAY(RANDOM(2, 6)),
                                 .weights = ARRAY_WITH(MAY_BE_NULL | ANY_WIDTH, RANDOM(2, 4)),
                                 .attachments = ARRAY(RANDOM(2, 3)))));
    attn_hypotheses *found;
    attn_hypothesis one = {.size = sizeof one};
    EACH_FAULT(attn_search_finish(NEEDED(search), NEEDED(&found)));
    EACH_FAULT(attn_hypotheses_get(NEEDED(found), strikes("item is 2") ? 2 : 0,
                                   strikes("rank is -1") ? -1 : 0, NEEDED(&one)));
    GIVES_NOTHING(attn_hypotheses_count(found, -1) || attn_hypotheses_count(NULL, 0));
    attn_hypotheses_free(found);
    DOES_NOTHING(attn_hypotheses_free(NULL));
    GIVES_NOTHING(attn_hypotheses_items(NULL));
    GIVES_NOTHING(attn_search_rows(NULL));
    GIVES_NOTHING(attn_search_tokens(NULL));
    GIVES_NOTHING(attn_search_parents(NULL));
    GIVES_NOTHING(attn_search_items(NULL));
}
END_TEST

#define NAME(name) NEEDED(strikes("the name is unknown") ? "unknown" : (name))

static const void *bytes_of(const char *path, size_t *size)
{
    enum {
        CAPACITY = 1 << 16
    };
    void *bytes = test_allocate(CAPACITY, 1);
    FILE *file = fopen(path, "rb");
    ck_assert_ptr_nonnull(file);
    *size = fread(bytes, 1, CAPACITY - 1, file);
    fclose(file);
    return bytes;
}

START_TEST(parameters_gradients_and_files)
{
    attn_embedding_options options = {sizeof options, 5, 3};
    attn_parameters *table = attn_embedding_parameters(new_embedding(&options));
    attn_tensor view;
    EACH_FAULT(attn_parameters_describe(NEEDED(table), NAME("weight"), NEEDED(&view)));
    EACH_FAULT(attn_parameters_get(NEEDED(table), NAME("weight"), ARRAY(RANDOM(5, 3))));
    EACH_FAULT(attn_parameters_set(NEEDED(table), NAME("weight"), ARRAY(RANDOM(5, 3))));
    EACH_FAULT(attn_parameters_assign(NEEDED(table), strikes("count is -1") ? -1 : 1,
                                      NEEDED((const char *[]){NAME("weight")}), ARRAY(RANDOM(5, 3)),
                                      NULL, strikes("a flag is unknown") ? 4 : 0));
    EACH_FAULT(
        attn_parameters_initialize(NEEDED(table), strikes("the scheme is unknown") ? 2 : 0, 1));
    GIVES_NOTHING(attn_parameters_count(NULL));
    GIVES_NOTHING(attn_parameters_name(NULL, 0) || attn_parameters_name(table, -1) ||
                  attn_parameters_name(table, 1));

    attn_gradients *gradients;
    EACH_FAULT(attn_gradients_create(NEEDED(table), NEEDED(&gradients)));
    EACH_FAULT(attn_gradients_clear(NEEDED(gradients)));
    EACH_FAULT(attn_gradients_get(NEEDED(gradients), NAME("weight"), ARRAY(RANDOM(5, 3))));
    EACH_FAULT(attn_gradients_view(NEEDED(gradients), NEEDED(&view)));
    attn_gradients_free(gradients);
    DOES_NOTHING(attn_gradients_free(NULL));

    const char *path = path_in(new_folder(), "file");
    attn_file *file;
    EACH_FAULT(attn_parameters_save(NEEDED(table), NEEDED(path)));
    EACH_FAULT(attn_file_open(NEEDED(path), NEEDED(&file)));
    attn_file_free(file);
    size_t size;
    const void *bytes = bytes_of(path, &size);
    EACH_FAULT(attn_file_open_memory(NEEDED(bytes), size, NEEDED(&file)));
    EACH_FAULT(attn_file_describe(NEEDED(file), NAME("weight"), NEEDED(&view)));
    EACH_FAULT(attn_file_read(NEEDED(file), NAME("weight"), ARRAY(RANDOM(5, 3))));
    EACH_FAULT(attn_parameters_load(NEEDED(table), NEEDED(file), NULL,
                                    strikes("a flag is unknown") ? 4 : 0));
    GIVES_NOTHING(attn_file_count(NULL));
    GIVES_NOTHING(attn_file_name(NULL, 0) || attn_file_name(file, -1) || attn_file_name(file, 1));
    GIVES_NOTHING(attn_file_metadata(NULL, "key", NULL) || attn_file_metadata(file, NULL, NULL));
    attn_file_free(file);
    DOES_NOTHING(attn_file_free(NULL));
}
END_TEST

#define SOURCES                                                                                    \
    .flags = strikes("a flag is unknown"), .source = ARRAY(RANDOM_INTEGERS(0, 5, 2, 3)),           \
    .source_lengths = OPTIONAL_ARRAY(INTEGER_VECTOR(3, 1))
#define PAIRS                                                                                      \
    ARGS(attn_batch, SOURCES, .target = ARRAY(RANDOM_INTEGERS(0, 5, 2, 4)),                        \
         .target_lengths = OPTIONAL_ARRAY(INTEGER_VECTOR(2, 4)))

START_TEST(models)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_model_options options = plain_model_options(3, 6);
    EACH_FAULT_OF_CREATING(model, NEEDED(OPTIONS(options)));
    attn_model *model = new_model(&options), *loaded;
    EACH_FAULT(attn_model_get_options(NEEDED(model), NEEDED(&options)));
    EACH_FAULT(attn_model_set_asset(NEEDED(model), NEEDED("name"), "text", 4));
    DEFAULTS(search, search);
    attn_hypotheses *found;
    EACH_FAULT(attn_model_translate(NEEDED(context), NEEDED(model), ARGS(attn_batch, SOURCES),
                                    spoil_search_options(search), NEEDED(&found)));
    attn_hypotheses_free(found);
    EACH_FAULT(attn_model_score(NEEDED(context), NEEDED(model), PAIRS, NEEDED(&found)));
    attn_hypotheses_free(found);

    const char *path = path_in(new_folder(), "model");
    EACH_FAULT(attn_model_save(NEEDED(model), NEEDED(path)));
    EACH_FAULT(attn_model_load(NEEDED(path), NEEDED(&loaded)));
    attn_model_free(loaded);
    size_t size;
    const void *bytes = bytes_of(path, &size);
    EACH_FAULT(attn_model_load_memory(NEEDED(bytes), size, NEEDED(&loaded)));
    attn_model_free(loaded);
    EACH_FAULT(
        attn_model_load_as(NEEDED(path), strikes("the precision is 3") ? 3 : 2, NEEDED(&loaded)));
    EACH_FAULT(attn_parameters_convert(NEEDED(attn_model_parameters(loaded)),
                                       strikes("the precision is -1") ? -1 : 1));
    attn_model_free(loaded);
    EACH_FAULT(attn_model_create_ensemble(strikes("count is 0") ? 0 : 2,
                                          NEEDED(((attn_model *[]){model, NEEDED(model)})),
                                          NEEDED(&loaded)));
    attn_model_free(loaded);
    GIVES_NOTHING(attn_parameters_precision(NULL));
    GIVES_NOTHING(attn_model_retain(NULL));
    GIVES_NOTHING(attn_model_parameters(NULL));
    GIVES_NOTHING(attn_model_asset(NULL, "name", &size) || attn_model_asset(model, NULL, NULL));
    GIVES_NOTHING(attn_model_asset_name(NULL, 0) || attn_model_asset_name(model, -1));
}
END_TEST

START_TEST(trainers)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_model_options sizes = plain_model_options(3, 6);
    attn_model *model = new_model(&sizes), *other;
    DEFAULTS(trainer, options);
    options.average_decay = 0.5F;
    EACH_FAULT_OF_CREATING(trainer, NEEDED(model), OPTIONS(options));
    attn_trainer *trainer = new_trainer(model, &options), *loaded;
    attn_report sized = {.size = sizeof sized}, unsized = {0};
    EACH_FAULT(attn_trainer_get_options(NEEDED(trainer), NEEDED(&options)));
    EACH_FAULT(attn_trainer_set_learning_rate(NEEDED(trainer), strikes("the rate is NaN")  ? NAN
                                                               : strikes("the rate is -1") ? -1
                                                                                           : 1));
    EACH_FAULT(
        attn_trainer_set_precision(NEEDED(trainer), strikes("the precision is int8") ? 2 : 1));
    GIVES_NOTHING(attn_context_has_bfloat16(NULL));
    EACH_FAULT(attn_trainer_set_seed(NEEDED(trainer), 1));
    EACH_FAULT(attn_trainer_freeze(NEEDED(trainer), NAME("bridge.")));
    EACH_FAULT(attn_trainer_step(NEEDED(context), NEEDED(trainer), PAIRS,
                                 strikes("the report has no size") ? &unsized : &sized));
    EACH_FAULT(attn_trainer_backward(NEEDED(context), NEEDED(trainer), PAIRS,
                                     strikes("the report has no size") ? &unsized : &sized));
    EACH_FAULT(attn_trainer_update(NEEDED(context), NEEDED(trainer),
                                   strikes("tokens is -1") ? -1 : 0,
                                   strikes("the report has no size") ? &unsized : &sized));
    ck_assert_int_eq(attn_trainer_updates(trainer), 2);
    EACH_FAULT(attn_trainer_average(NEEDED(trainer), NEEDED(&other)));
    attn_model_free(other);

    const char *path = path_in(new_folder(), "checkpoint");
    EACH_FAULT(attn_trainer_save(NEEDED(trainer), NEEDED(path), NEEDED("here"), 4));
    EACH_FAULT(attn_trainer_load(NEEDED(path), NEEDED(&other), NEEDED(&loaded)));
    attn_model_free(other);
    attn_trainer_free(loaded);
    GIVES_NOTHING(attn_trainer_updates(NULL));
    GIVES_NOTHING(attn_trainer_gradients(NULL));
    GIVES_NOTHING(attn_trainer_position(NULL, NULL));
}
END_TEST

START_TEST(the_parts_of_a_training_of_ones_own)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    EACH_FAULT(attn_cross_entropy(
        NEEDED(context), ARRAY(RANDOM(2, 3)), ARRAY_WITH(ANY_VALUES, INTEGER_VECTOR(2, 0)),
        strikes("the smoothing is NaN") ? NAN : 0, ARRAY(RANDOM(2)), OPTIONAL_ARRAY(RANDOM(2, 3))));
    EACH_FAULT(attn_dropout(NEEDED(context), ARRAY(RANDOM(2, 3)), strikes("the rate is 1") ? 1 : 0,
                            1, ARRAY(RANDOM(2, 3))));

    attn_embedding_options sizes = {sizeof sizes, 5, 3};
    attn_parameters *table = attn_embedding_parameters(new_embedding(&sizes));
    DEFAULTS(trainer, options);
    attn_trainer *trainer;
    EACH_FAULT(attn_trainer_create_for_layers(strikes("count is -1") ? -1 : 1,
                                              NEEDED((attn_parameters *[]){NEEDED(table)}),
                                              OPTIONS(options), NEEDED(&trainer)));
    const char *path = path_in(new_folder(), "checkpoint");
    ASSERT_OK(attn_trainer_save(trainer, path, NULL, 0));
    EACH_FAULT(attn_trainer_restore(NEEDED(trainer), NEEDED(path)));
    attn_trainer_free(trainer);
}
END_TEST

static void drop_result(void *user, attn_status status, attn_hypotheses *hypotheses)
{
    (void)user;
    (void)status;
    attn_hypotheses_free(hypotheses);
}

START_TEST(engines_and_stopping)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_model_options sizes = plain_model_options(3, 6);
    attn_model *model = new_model(&sizes);
    DEFAULTS(engine, options);
    EACH_FAULT_OF_CREATING(engine, NEEDED(model), OPTIONS(options));
    attn_engine *engine = new_engine(model, NULL);
    DEFAULTS(search, search);
    EACH_FAULT(
        attn_engine_submit(NEEDED(engine),
                           ARGS(attn_request,
                                .flags = strikes("it follows nothing")  ? ATTN_REQUEST_FOLLOW_UP
                                         : strikes("a flag is unknown") ? 4
                                                                        : 0,
                                .timeout = strikes("the timeout is NaN") ? NAN : 0,
                                .source = ARRAY_WITH(MAY_BE_NULL | ANY_WIDTH, INTEGER_VECTOR(4, 3)),
                                .search = OPTIONS(search), .done = NEEDED(drop_result)),
                           NULL));
    EACH_FAULT(attn_engine_step(NEEDED(context), NEEDED(engine), strikes("the wait is -1") ? -1 : 0,
                                NULL));
    note_export("attn_engine_poll(");
    ASSERT_STATUS(attn_engine_poll(NULL), ATTN_INVALID_ARGUMENT, "engine");
    ASSERT_STATUS(attn_engine_poll(engine), ATTN_INVALID_ARGUMENT, "callback");
    DOES_NOTHING(attn_engine_cancel(NULL, 1));
    GIVES_NOTHING(attn_engine_model(NULL));
    EACH_FAULT(attn_context_set_deadline(NEEDED(context), strikes("the time is NaN") ? NAN : 0));
    EACH_FAULT(attn_context_poll(NEEDED(context)));
    GIVES_NOTHING(attn_context_deadline(NULL));
    DOES_NOTHING(attn_context_set_interrupt(NULL, NULL, NULL));
}
END_TEST

START_TEST(settings_states_and_sound)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_model_options sizes = plain_model_options(3, 6);
    attn_model *model = new_model(&sizes), *other;
    attn_search_options search;
    EACH_FAULT(
        attn_search_options_unset(NEEDED(&search), strikes("size is 0") ? 0 : sizeof search));
    EACH_FAULT(attn_model_search_options(NEEDED(model), NULL, NEEDED(&search)));
    EACH_FAULT(attn_model_set_search(NEEDED(model), NEEDED(OPTIONS(search))));
    EACH_FAULT(attn_model_create_like(NEEDED(model), NEEDED(OPTIONS(sizes)), NEEDED(&other)));
    attn_model_free(other);
    EACH_FAULT(attn_model_encode(NEEDED(context), NEEDED(model),
                                 ARGS(attn_batch, .source = ARRAY(RANDOM_INTEGERS(0, 5, 2, 4))),
                                 ARRAY(RANDOM(2, 4, 6))));

    const char *path = path_in(new_folder(), "model");
    ASSERT_OK(attn_model_save(model, path));
    attn_load_args args = {.size = sizeof args};
    EACH_FAULT(attn_model_load_with(NEEDED(path), OPTIONS(args), NEEDED(&other)));
    attn_model_free(other);
    note_export("attn_model_export(");
    ASSERT_STATUS(attn_model_export(NULL, path), ATTN_INVALID_ARGUMENT, "model");
    ASSERT_STATUS(attn_model_export(model, NULL), ATTN_INVALID_ARGUMENT, "path");
}
END_TEST

START_TEST(no_export_was_left_out)
{
    if (getenv("ATTN_TEST_ONLY") || getenv("CK_FORK"))
        SKIP("the other tests did not run in this process");
    size_t size;
    const char *exports = bytes_of(VERSION_SCRIPT, &size);
    int count = 0;
    for (const char *at = exports; (at = strstr(at, " attn_")); at++, count++) {
        char name[64];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(at + 1, ";"), at + 1);
        ASSERT_THAT(is_export_noted(name), "%s is not tested", name);
    }
    ck_assert_int_gt(count, 100);
}
END_TEST

void add_tests(void)
{
    add_test(contexts_and_views);
    add_layer_tests();
    add_test(searches_and_hypotheses);
    add_test(parameters_gradients_and_files);
    add_test(models);
    add_test(trainers);
    add_test(the_parts_of_a_training_of_ones_own);
    add_test(engines_and_stopping);
    add_test(settings_states_and_sound);
    add_test(no_export_was_left_out);
}
