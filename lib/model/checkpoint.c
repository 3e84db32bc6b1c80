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

static const struct field progress_fields[] = {
    {.key = "updates", .offset = offsetof(attn_trainer, optimizer.updates), .kind = FIELD_INT64},
    NUMBER_FIELD(attn_trainer, passes, FIELD_INT64),
    NUMBER_FIELD(attn_trainer, baseline, FIELD_REAL),
    {0},
};

attn_status attn_trainer_save(const attn_trainer *trainer, const char *path, const void *position,
                              size_t size)
{
    REQUIRE_SET(trainer);
    REQUIRE_SET(path);
    REQUIRE(position || size == 0, "position: must not be NULL");
    REQUIRE(size <= INT32_MAX, "size: %zu, but must be at most %d", size, INT32_MAX);
    TRY(check_trainable(trainer->model));
    struct writer writer = {0};
    model_write(&writer, trainer->model);
    fields_write(&writer, TRAINER_PREFIX, trainer_fields, &trainer->options);
    fields_write(&writer, TRAINER_PREFIX, progress_fields, trainer);
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        if (trainer->optimizer.slots[slot])
            writer_add_table(&writer, slot_prefixes[slot], &trainer->model->table,
                             trainer->optimizer.slots[slot]);
    }
    if (size > 0)
        writer_add_tensor(&writer, "", POSITION_NAME,
                          tensor_packed(ATTN_UINT8, position, 1, &(int64_t){(int64_t)size}));
    return writer_save(&writer, path);
}

static attn_status read_state(const attn_file *file, attn_trainer *trainer)
{
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        if (trainer->optimizer.slots[slot])
            TRY(table_read(file, slot_prefixes[slot], &trainer->model->table,
                           trainer->optimizer.slots[slot]));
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
    TRY(model_read(file, OWN_PRECISION, model));
    REQUIRE_SOUND(attn_file_metadata(file, TRAINER_PREFIX "optimizer", NULL),
                  "a model, but not a checkpoint: it has no trainer's state");
    attn_trainer_options options = {.size = sizeof options};
    TRY(FIELDS_CHECK_KEYS(file, TRAINER_PREFIX, trainer_fields, progress_fields));
    TRY(fields_read(file, TRAINER_PREFIX, trainer_fields, &options));
    TRY(attn_trainer_create(*model, &options, trainer));
    TRY(fields_read(file, TRAINER_PREFIX, progress_fields, *trainer));
    REQUIRE_SOUND(isfinite((*trainer)->baseline), "metadata 'trainer.baseline' is not finite");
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
