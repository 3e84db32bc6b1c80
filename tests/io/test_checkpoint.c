/* Checkpoints: training goes on exactly, in any process and under any locale. */
#include <fenv.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/files.h"
#include "support/locales.h"

enum {
    PAIRS = 9
};

/* `shuffle` stands for the caller's place in its data. Asserts nothing, so a child may call it. */
static bool train(attn_context *context, attn_trainer *trainer, uint64_t *shuffle, int updates)
{
    bool trained = true;
    for (int update = 0; trained && update < updates; update++) {
        int32_t ids[2][3][4];
        for (int row = 0; row < 3; row++) {
            *shuffle = *shuffle * 6364136223846793005U + 1442695040888963407U;
            int pair = (int)(*shuffle >> 40) % PAIRS;
            for (int i = 0; i < 4; i++)
                ids[0][row][i] = ids[1][row][3 - i] = (pair + i * (pair / 5 + 1)) % 5;
        }
        attn_tensor views[2];
        attn_batch batch = {.size = sizeof batch};
        batch.source = attn_tensor_2d(&views[0], ATTN_INT32, ids[0], 3, 4);
        batch.target = attn_tensor_2d(&views[1], ATTN_INT32, ids[1], 3, 4);
        trained = attn_trainer_step(context, trainer, &batch, NULL) == ATTN_OK;
    }
    return trained;
}

static struct bytes saved_checkpoint(const attn_trainer *trainer, uint64_t shuffle)
{
    const char *path = new_path();
    ASSERT_OK(attn_trainer_save(trainer, path, &shuffle, sizeof shuffle));
    return read_bytes(path);
}

static bool succeeded(pid_t child)
{
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

START_TEST(seven_updates_elsewhere_and_thirteen_here_are_twenty)
{
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 1);
    attn_model *model = variant_model(_i);
    attn_trainer_options options = trainer_variant(_i);
    attn_trainer *trainer = new_trainer(model, &options);
    const attn_tensor *untrained = all_parameters(attn_model_parameters(model));
    const char *path = new_path();
    uint64_t shuffle = 1;
    pid_t child = fork();
    if (child == 0)
        _exit(!train(context, trainer, &shuffle, 7) ||
              attn_trainer_save(trainer, path, &shuffle, sizeof shuffle) != ATTN_OK);
    ck_assert(succeeded(child));
    ck_assert(train(context, trainer, &shuffle, 20));

    attn_model *resumed_model = NULL;
    attn_trainer *resumed = load_trainer(path, &resumed_model);
    ck_assert_int_eq(attn_trainer_updates(resumed), 7);
    assert_same_bytes(saved_model(load_model(path)), saved_model(resumed_model));
    size_t size = 0;
    const void *position = attn_trainer_position(resumed, &size);
    ck_assert_uint_eq(size, sizeof shuffle);
    uint64_t resumed_shuffle;
    memcpy(&resumed_shuffle, position, sizeof shuffle);
    ck_assert(train(context, resumed, &resumed_shuffle, 13));

    const attn_tensor *weights = all_parameters(attn_model_parameters(resumed_model));
    ck_assert(memcmp(weights->data, untrained->data, (size_t)element_count(weights) * 4) != 0);
    ASSERT_IDENTICAL(weights, all_parameters(attn_model_parameters(model)));
    assert_same_bytes(saved_checkpoint(resumed, resumed_shuffle),
                      saved_checkpoint(trainer, shuffle));
}
END_TEST

static attn_trainer *variant_trainer(int index)
{
    attn_trainer_options options = trainer_variant(index);
    return new_trainer(variant_model(index), &options);
}

START_TEST(the_position_is_optional)
{
    const char *path = new_path();
    const attn_trainer *trainer = variant_trainer(0);
    ASSERT_STATUS(attn_trainer_save(trainer, path, NULL, 1), ATTN_INVALID_ARGUMENT, "position");
    ASSERT_OK(attn_trainer_save(trainer, path, NULL, 0));
    attn_model *model = NULL;
    size_t size = 1;
    ck_assert_ptr_null(attn_trainer_position(load_trainer(path, &model), &size));
    ck_assert_uint_eq(size, 0);
}
END_TEST

static attn_status try_loading(const char *path, struct bytes bytes)
{
    write_bytes(path, bytes);
    attn_model *model = NULL;
    attn_trainer *trainer = NULL;
    attn_status status = attn_trainer_load(path, &model, &trainer);
    ASSERT_THAT(status == ATTN_OK || (!model && !trainer), "a refusal gave a handle");
    attn_trainer_free(trainer);
    attn_model_free(model);
    return status;
}

/* As a model, the trainer's tensors are not used, but they are still summed. */
START_TEST(a_damaged_checkpoint_is_refused_as_either)
{
    struct bytes bytes = saved_checkpoint(variant_trainer(5), 1);
    const char *path = new_path();
    for (size_t i = 0; i < bytes.size; i += 13) {
        describe_case("byte %zu", i);
        bytes.data[i] ^= 1;
        ASSERT_STATUS(try_loading(path, bytes), ATTN_BAD_FILE, path);
        attn_model *model = NULL;
        ASSERT_STATUS(attn_model_load(path, &model), ATTN_BAD_FILE, path);
        bytes.data[i] ^= 1;
        ASSERT_STATUS(try_loading(path, (struct bytes){bytes.data, i}), ATTN_BAD_FILE, path);
    }
    ASSERT_STATUS(try_loading(path, saved_model(variant_model(0))), ATTN_BAD_FILE,
                  "not a checkpoint");
}
END_TEST

/* Each has a right checksum. */
static const struct {
    const char *old, *replacement;
    attn_status status;
    const char *complaint;
} edits[] = {
    {"'adam'", "'lion'", ATTN_UNSUPPORTED, "lion"},
    {"'trainer.seed'", "'trainer.warm_up':'9','trainer.seed'", ATTN_UNSUPPORTED, "warm_up"},
    {"'18446744073709551615'", "'18446744073709551616'", ATTN_BAD_FILE, "trainer.seed"},
    {"'trainer.updates':'0'", "'trainer.updates':'9223372036854775807'", ATTN_BAD_FILE, "updates"},
    {"'2.5'", "'2,5'", ATTN_BAD_FILE, "clip_norm"},
    {"'2.5'", "''", ATTN_BAD_FILE, "clip_norm"},
    {"'0.3'", "'3'", ATTN_BAD_FILE, "readout_dropout"},
    {"'trainer.baseline':'0'", "'trainer.baseline':'nan'", ATTN_BAD_FILE, "baseline"},
    {"'trainer.average_decay':'0'", "'trainer.average_decay':'0.5'", ATTN_BAD_FILE, "is missing"},
    {"'trainer.position'", "'trainer.other'", ATTN_BAD_FILE, "no place"},
};

START_TEST(an_unusable_trainer_is_explained_and_its_model_still_loads)
{
    describe_case("edit %d", _i);
    struct bytes bytes = saved_checkpoint(variant_trainer(0), 1);
    const char *path = new_path();
    ASSERT_STATUS(try_loading(path, edited(bytes, edits[_i].old, edits[_i].replacement)),
                  edits[_i].status, edits[_i].complaint);
    (void)load_model(path);
}
END_TEST

static void restore_rounding(void *unused)
{
    (void)unused;
    (void)fesetround(FE_TONEAREST);
}

START_TEST(the_locale_and_the_rounding_mode_change_nothing)
{
    const attn_trainer *trainer = variant_trainer(0);
    struct bytes plain = saved_checkpoint(trainer, 1);
    at_test_end(restore_rounding, NULL);
    if (_i)
        use_locale(ARABIC_POINT);
    else
        ck_assert_int_eq(fesetround(FE_DOWNWARD), 0);
    assert_same_bytes(saved_checkpoint(trainer, 1), plain);
    const char *path = new_path();
    write_bytes(path, plain);
    attn_model *model = NULL;
    const attn_trainer *loaded = load_trainer(path, &model);
    ASSERT_STATUS(try_loading(path, edited(plain, "'2.5'", "2.5")), ATTN_BAD_FILE, "not a string");
    ck_assert(_i ? strcmp(localeconv()->decimal_point, "\u066b") == 0
                 : fegetround() == FE_DOWNWARD);
    restore_rounding(NULL);
    assert_same_bytes(saved_checkpoint(loaded, 1), plain);
}
END_TEST

void add_tests(void)
{
    add_loop_test(seven_updates_elsewhere_and_thirteen_here_are_twenty, VARIANTS);
    add_test(the_position_is_optional);
    add_test(a_damaged_checkpoint_is_refused_as_either);
    add_loop_test(an_unusable_trainer_is_explained_and_its_model_still_loads, COUNT_OF(edits));
    add_loop_test(the_locale_and_the_rounding_mode_change_nothing, 2);
}
