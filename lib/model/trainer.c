/* A trainer's options and state. */
#include "model/trainer.h"

#include <float.h>
#include <math.h>

#include "core/options.h"

#define BELOW_ONE (1 - FLT_EPSILON)

/* In the order of the enums' values. */
static const char *const optimizers[] = {"adam", "adadelta", "sgd", NULL};
static const char *const estimators[] = {"straight_through", "reinforce", NULL};

const struct field trainer_fields[] = {
    CHOICE_FIELD(attn_trainer_options, optimizer, optimizers),
    NUMBER_FIELD(attn_trainer_options, seed, FIELD_UINT64),
    REAL_FIELD(attn_trainer_options, learning_rate, 0, FLT_MAX),
    REAL_FIELD(attn_trainer_options, beta1, 0, BELOW_ONE),
    REAL_FIELD(attn_trainer_options, beta2, 0, BELOW_ONE),
    REAL_FIELD(attn_trainer_options, epsilon, FLT_MIN, FLT_MAX),
    REAL_FIELD(attn_trainer_options, weight_decay, 0, FLT_MAX),
    REAL_FIELD(attn_trainer_options, clip_norm, 0, FLT_MAX),
    REAL_FIELD(attn_trainer_options, label_smoothing, 0, 1),
    REAL_FIELD(attn_trainer_options, embedding_dropout, 0, BELOW_ONE),
    REAL_FIELD(attn_trainer_options, annotation_dropout, 0, BELOW_ONE),
    REAL_FIELD(attn_trainer_options, readout_dropout, 0, BELOW_ONE),
    REAL_FIELD(attn_trainer_options, average_decay, 0, BELOW_ONE),
    CHOICE_FIELD(attn_trainer_options, estimator, estimators),
    {0},
};
_Static_assert(sizeof(attn_trainer_options) == 64, "a new option needs an optional row above");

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
    bool adam = o->optimizer == ATTN_OPTIMIZER_ADAM;
    fill_in(&o->learning_rate, adam ? 1e-3F : 1);
    fill_in(&o->beta1, adam ? 0.9F : 0);
    fill_in(&o->beta2, adam ? 0.999F : 0.95F);
    fill_in(&o->epsilon, adam ? 1e-8F : 1e-6F);
    TRY(fields_check(trainer_fields, o));
    REQUIRE(o->estimator != ATTN_ESTIMATOR_REINFORCE || model->options.mode != ATTN_MODE_SOFT,
            "estimator: REINFORCE needs a model with hard or sampled attention");
    return ATTN_OK;
}

static void destroy(void *self)
{
    attn_trainer *trainer = self;
    optimizer_destroy(&trainer->optimizer);
    heap_free(trainer->position);
    arena_destroy(&trainer->kept);
    object_release(trainer->gradients);
    object_release(trainer->model);
}

attn_status check_trainable(const attn_model *model)
{
    int32_t precision = attn_parameters_precision(&model->table);
    REQUIRE(precision == ATTN_PRECISION_FLOAT32,
            "model: its weights are %s, which cannot be trained; load or convert it to float32",
            precision == ATTN_PRECISION_INT8 ? "int8" : "bfloat16");
    return ATTN_OK;
}

struct optimizer_settings optimizer_settings_of(const attn_trainer_options *options)
{
    return (struct optimizer_settings){
        .method = options->optimizer,
        .learning_rate = options->learning_rate,
        .beta1 = options->beta1,
        .beta2 = options->beta2,
        .epsilon = options->epsilon,
        .weight_decay = options->weight_decay,
        .clip_norm = options->clip_norm,
        .average_decay = options->average_decay,
    };
}

static attn_status allocate_state(attn_trainer *self)
{
    struct optimizer_settings settings = optimizer_settings_of(&self->options);
    TRY(optimizer_start(&self->optimizer, &settings, &self->model->table));
    return attn_gradients_create(&self->model->table, &self->gradients);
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
    TRY(check_trainable(model));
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

attn_status attn_trainer_set_precision(attn_trainer *trainer, int32_t precision)
{
    REQUIRE_SET(trainer);
    TRY(check_precision(precision));
    REQUIRE(precision != ATTN_PRECISION_INT8,
            "precision: training is in float32 or bfloat16, not int8");
    trainer->precision = precision;
    return ATTN_OK;
}

int64_t attn_trainer_updates(const attn_trainer *trainer)
{
    return trainer ? trainer->optimizer.updates : 0;
}

attn_gradients *attn_trainer_gradients(attn_trainer *trainer)
{
    return trainer ? trainer->gradients : NULL;
}

attn_status attn_trainer_average(const attn_trainer *trainer, attn_model **model)
{
    REQUIRE_SET(trainer);
    REQUIRE_SET(model);
    float *average = trainer->optimizer.slots[SLOT_AVERAGE];
    REQUIRE(average, "trainer: keeps no average, as its average_decay is 0");
    attn_model *copy;
    TRY(model_describe(&trainer->model->options, &trainer->model->rules, &copy));
    TRY(layer_complete(&copy->table));
    for (const struct asset *asset = trainer->model->assets; asset; asset = asset->next) {
        attn_status status = attn_model_set_asset(copy, asset->name, asset->bytes, asset->size);
        if (status != ATTN_OK) {
            object_release(copy);
            return status;
        }
    }
    for (int32_t i = 0; i < copy->table.count; i++) {
        const struct entry *entry = &copy->table.entries[i];
        parameter_write(entry->parameter, 0, entry_in(entry, average));
        entry->parameter->version++;
    }
    *model = copy;
    return ATTN_OK;
}
