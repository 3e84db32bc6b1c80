/* A trainer's options and state. */
#include "model/trainer.h"

#include <float.h>
#include <math.h>

#include "core/options.h"
#include "layers/gradients.h"

static const attn_trainer_options defaults = {.size = sizeof defaults,
                                              .learning_rate = NAN,
                                              .beta1 = NAN,
                                              .beta2 = NAN,
                                              .epsilon = NAN,
                                              .clip_norm = 1};

attn_status attn_trainer_options_init(attn_trainer_options *options, size_t size)
{
    return OPTIONS_WRITE(options, size, &defaults);
}

static void fill_in(float *value, float fallback)
{
    *value = isnan(*value) ? fallback : *value;
}

static attn_status resolve(attn_trainer_options *o, const attn_model *model)
{
    const float below_one = 1 - FLT_EPSILON;
    REQUIRE_RANGE(o, optimizer, ATTN_OPTIMIZER_ADAM, ATTN_OPTIMIZER_SGD);
    REQUIRE_RANGE(o, estimator, ATTN_ESTIMATOR_STRAIGHT_THROUGH, ATTN_ESTIMATOR_REINFORCE);
    bool adam = o->optimizer == ATTN_OPTIMIZER_ADAM;
    fill_in(&o->learning_rate, adam ? 1e-3F : 1);
    fill_in(&o->beta1, adam ? 0.9F : 0);
    fill_in(&o->beta2, adam ? 0.999F : 0.95F);
    fill_in(&o->epsilon, adam ? 1e-8F : 1e-6F);
    REQUIRE_REAL(o, learning_rate, 0, FLT_MAX);
    REQUIRE_REAL(o, beta1, 0, below_one);
    REQUIRE_REAL(o, beta2, 0, below_one);
    REQUIRE_REAL(o, epsilon, FLT_MIN, FLT_MAX);
    REQUIRE_REAL(o, weight_decay, 0, FLT_MAX);
    REQUIRE_REAL(o, clip_norm, 0, FLT_MAX);
    REQUIRE_REAL(o, label_smoothing, 0, 1);
    REQUIRE_REAL(o, embedding_dropout, 0, below_one);
    REQUIRE_REAL(o, annotation_dropout, 0, below_one);
    REQUIRE_REAL(o, readout_dropout, 0, below_one);
    REQUIRE_REAL(o, average_decay, 0, below_one);
    REQUIRE(o->estimator != ATTN_ESTIMATOR_REINFORCE || model->options.mode != ATTN_MODE_SOFT,
            "estimator: REINFORCE needs a model with hard or sampled attention");
    return ATTN_OK;
}

static void destroy(void *self)
{
    attn_trainer *trainer = self;
    for (int i = 0; i < SLOT_COUNT; i++)
        heap_free(trainer->slots[i]);
    heap_free(trainer->position);
    arena_destroy(&trainer->kept);
    object_release(trainer->gradients);
    object_release(trainer->model);
}

static attn_status allocate_state(attn_trainer *self)
{
    const attn_trainer_options *o = &self->options;
    const attn_parameters *table = &self->model->table;
    const bool needed[SLOT_COUNT] = {
        [SLOT_FIRST] = o->optimizer != ATTN_OPTIMIZER_SGD || o->beta1 > 0,
        [SLOT_SECOND] = o->optimizer != ATTN_OPTIMIZER_SGD,
        [SLOT_AVERAGE] = o->average_decay > 0,
    };
    for (int i = 0; i < SLOT_COUNT; i++) {
        self->slots[i] = needed[i] ? heap_allocate(table->elements, sizeof(float)) : NULL;
        if (needed[i] && !self->slots[i])
            return OUT_OF_MEMORY("the optimizer's state");
    }
    for (int32_t i = 0; needed[SLOT_AVERAGE] && i < table->count; i++) {
        struct matrix value = table->entries[i].parameter->value;
        floats_copy(self->slots[SLOT_AVERAGE] + table->entries[i].offset, value.data,
                    value.rows * value.columns);
    }
    return attn_gradients_create(table, &self->gradients);
}

attn_status attn_trainer_create(attn_model *model, const attn_trainer_options *options,
                                attn_trainer **trainer)
{
    REQUIRE_SET(model);
    REQUIRE_SET(trainer);
    attn_trainer_options known = defaults;
    if (options)
        TRY(OPTIONS_READ(&known, options));
    TRY(resolve(&known, model));
    REQUIRE(parameters_version(&model->table) > 0,
            "model: its parameters are all zero, which cannot learn; initialize them first");

    attn_trainer *self = object_create(sizeof *self, destroy);
    if (!self)
        return OUT_OF_MEMORY("the trainer");
    self->model = object_retain(model);
    self->options = known;
    attn_status status = allocate_state(self);
    if (status == ATTN_OK)
        *trainer = self;
    else
        object_release(self);
    return status;
}

void attn_trainer_free(attn_trainer *trainer)
{
    object_release(trainer);
}

attn_status attn_trainer_get_options(const attn_trainer *trainer, attn_trainer_options *options)
{
    REQUIRE_SET(trainer);
    REQUIRE_SET(options);
    return OPTIONS_WRITE(options, options->size, &trainer->options);
}

attn_status attn_trainer_set_learning_rate(attn_trainer *trainer, float learning_rate)
{
    REQUIRE_SET(trainer);
    REQUIRE(learning_rate >= 0 && isfinite(learning_rate),
            "learning_rate: %g, but must be finite and not negative", (double)learning_rate);
    trainer->options.learning_rate = learning_rate;
    return ATTN_OK;
}

attn_status attn_trainer_set_seed(attn_trainer *trainer, uint64_t seed)
{
    REQUIRE_SET(trainer);
    trainer->options.seed = seed;
    return ATTN_OK;
}

int64_t attn_trainer_updates(const attn_trainer *trainer)
{
    return trainer ? trainer->updates : 0;
}

attn_gradients *attn_trainer_gradients(attn_trainer *trainer)
{
    return trainer ? trainer->gradients : NULL;
}

attn_status attn_trainer_average(const attn_trainer *trainer, attn_model **model)
{
    REQUIRE_SET(trainer);
    REQUIRE_SET(model);
    REQUIRE(trainer->slots[SLOT_AVERAGE], "trainer: keeps no average, as its average_decay is 0");
    attn_model *copy;
    TRY(attn_model_create(&trainer->model->options, &copy));
    for (const struct asset *asset = trainer->model->assets; asset; asset = asset->next) {
        attn_status status = attn_model_set_asset(copy, asset->name, asset->bytes, asset->size);
        if (status != ATTN_OK) {
            object_release(copy);
            return status;
        }
    }
    for (int32_t i = 0; i < copy->table.count; i++) {
        const struct entry *entry = &copy->table.entries[i];
        struct matrix value = entry->parameter->value;
        floats_copy(value.data, trainer->slots[SLOT_AVERAGE] + entry->offset,
                    value.rows * value.columns);
        parameter_changed(entry->parameter);
    }
    *model = copy;
    return ATTN_OK;
}
