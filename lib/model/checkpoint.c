/* A checkpoint: a model file that also holds a trainer's options and state. */
#include <math.h>

#include "core/tensor.h"
#include "io/fields.h"
#include "model/file.h"
#include "model/trainer.h"

#define POSITION_NAME TRAINER_PREFIX "position"

static const char *const slot_prefixes[SLOT_COUNT] = {
    [SLOT_FIRST] = TRAINER_PREFIX "first.",
    [SLOT_SECOND] = TRAINER_PREFIX "second.",
    [SLOT_AVERAGE] = TRAINER_PREFIX "average.",
};

/* In the order of the enums' values. */
static const char *const optimizers[] = {"adam", "adadelta", "sgd", NULL};
static const char *const estimators[] = {"straight_through", "reinforce", NULL};

/* What the metadata holds. */
struct settings {
    attn_trainer_options options; /* First, so that its fields' offsets hold here too. */
    int64_t updates, passes;
    float baseline;
};

static const struct field settings_fields[] = {
    CHOICE_FIELD(attn_trainer_options, optimizer, optimizers),
    NUMBER_FIELD(attn_trainer_options, seed, FIELD_UINT64),
    NUMBER_FIELD(attn_trainer_options, learning_rate, FIELD_REAL),
    NUMBER_FIELD(attn_trainer_options, beta1, FIELD_REAL),
    NUMBER_FIELD(attn_trainer_options, beta2, FIELD_REAL),
    NUMBER_FIELD(attn_trainer_options, epsilon, FIELD_REAL),
    NUMBER_FIELD(attn_trainer_options, weight_decay, FIELD_REAL),
    NUMBER_FIELD(attn_trainer_options, clip_norm, FIELD_REAL),
    NUMBER_FIELD(attn_trainer_options, label_smoothing, FIELD_REAL),
    NUMBER_FIELD(attn_trainer_options, embedding_dropout, FIELD_REAL),
    NUMBER_FIELD(attn_trainer_options, annotation_dropout, FIELD_REAL),
    NUMBER_FIELD(attn_trainer_options, readout_dropout, FIELD_REAL),
    NUMBER_FIELD(attn_trainer_options, average_decay, FIELD_REAL),
    CHOICE_FIELD(attn_trainer_options, estimator, estimators),
    NUMBER_FIELD(struct settings, updates, FIELD_INT64),
    NUMBER_FIELD(struct settings, passes, FIELD_INT64),
    NUMBER_FIELD(struct settings, baseline, FIELD_REAL),
    {0},
};
_Static_assert(sizeof(attn_trainer_options) == 64, "a new option needs an optional field above");

attn_status attn_trainer_save(const attn_trainer *trainer, const char *path, const void *position,
                              size_t size)
{
    REQUIRE_SET(trainer);
    REQUIRE_SET(path);
    REQUIRE(position || size == 0, "position: must not be NULL");
    REQUIRE(size <= INT32_MAX, "size: %zu, but must be at most %d", size, INT32_MAX);
    struct writer writer = {0};
    model_write(&writer, trainer->model);
    struct settings settings = {trainer->options, trainer->updates, trainer->passes,
                                trainer->baseline};
    fields_write(&writer, TRAINER_PREFIX, settings_fields, &settings);
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        if (trainer->slots[slot])
            writer_add_table(&writer, slot_prefixes[slot], &trainer->model->table,
                             trainer->slots[slot]);
    }
    if (size > 0)
        writer_add_tensor(&writer, "", POSITION_NAME,
                          tensor_packed(ATTN_UINT8, position, 1, &(int64_t){(int64_t)size}));
    return writer_save(&writer, path);
}

static attn_status read_state(const attn_file *file, attn_trainer *trainer)
{
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        if (trainer->slots[slot])
            TRY(table_read(file, slot_prefixes[slot], &trainer->model->table,
                           trainer->slots[slot]));
    }
    struct stored *position = file_find(file, POSITION_NAME);
    if (!position)
        return ATTN_OK;
    trainer->position_size = (size_t)position->size;
    return bytes_read(file, position, &trainer->position);
}

static attn_status read_checkpoint(const attn_file *file, attn_model **model,
                                   attn_trainer **trainer)
{
    TRY(model_read(file, model));
    REQUIRE_SOUND(attn_file_metadata(file, TRAINER_PREFIX "optimizer", NULL),
                  "a model, but not a checkpoint: it has no trainer's state");
    struct settings settings = {.options.size = sizeof settings.options};
    TRY(fields_read(file, TRAINER_PREFIX, settings_fields, &settings));
    REQUIRE_SOUND(isfinite(settings.baseline), "metadata 'trainer.baseline' is not finite");
    TRY(attn_trainer_create(*model, &settings.options, trainer));
    (*trainer)->updates = settings.updates;
    (*trainer)->passes = settings.passes;
    (*trainer)->baseline = settings.baseline;
    return read_state(file, *trainer);
}

attn_status attn_trainer_load(const char *path, attn_model **model, attn_trainer **trainer)
{
    REQUIRE_SET(model);
    REQUIRE_SET(trainer);
    attn_file *file = NULL;
    TRY(attn_file_open(path, &file));
    attn_model *loaded_model = NULL;
    attn_trainer *loaded_trainer = NULL;
    attn_status status =
        model_file_verdict(file, NULL, read_checkpoint(file, &loaded_model, &loaded_trainer));
    attn_file_free(file);
    if (status != ATTN_OK) {
        attn_trainer_free(loaded_trainer);
        attn_model_free(loaded_model);
        return status;
    }
    *model = loaded_model;
    *trainer = loaded_trainer;
    return ATTN_OK;
}

const void *attn_trainer_position(const attn_trainer *trainer, size_t *size)
{
    if (size)
        *size = trainer ? trainer->position_size : 0;
    return trainer ? trainer->position : NULL;
}
