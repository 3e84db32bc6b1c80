/* A trainer's options and state. */
#include "model/trainer.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "core/options.h"

#define BELOW_ONE (1 - FLT_EPSILON)

#define OPTIONAL_RATE(member)                                                                      \
    {                                                                                              \
        .key = #member, .offset = offsetof(attn_trainer_options, member), .kind = FIELD_REAL,      \
        .high = BELOW_ONE, .is_optional = true                                                     \
    }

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
    OPTIONAL_RATE(residual_dropout),
    OPTIONAL_RATE(activation_dropout),
    {0},
};
_Static_assert(sizeof(attn_trainer_options) == 72, "a new option needs an optional row above");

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

static attn_status check_use(const attn_trainer_options *o, const attn_model *model)
{
    bool drops_sublayers = o->residual_dropout > 0 || o->activation_dropout > 0;
    if (!model) {
        REQUIRE(!drops_sublayers && o->label_smoothing == 0 && o->embedding_dropout == 0 &&
                    o->annotation_dropout == 0 && o->readout_dropout == 0 &&
                    o->average_decay == 0 && o->estimator == ATTN_ESTIMATOR_STRAIGHT_THROUGH,
                "options: label smoothing, dropout, averaging and the estimator are a model's; "
                "with your own layers, call attn_cross_entropy() and attn_dropout()");
        return ATTN_OK;
    }
    REQUIRE(o->estimator != ATTN_ESTIMATOR_REINFORCE || model->options.mode != ATTN_MODE_SOFT,
            "estimator: REINFORCE needs a model with hard or sampled attention");
    REQUIRE(!drops_sublayers || model->options.architecture == ATTN_ARCHITECTURE_TRANSFORMER,
            "%s: only a Transformer has it",
            o->residual_dropout > 0 ? "residual_dropout" : "activation_dropout");
    return ATTN_OK;
}

static attn_status resolve(attn_trainer_options *o, const attn_model *model)
{
    bool adam = o->optimizer == ATTN_OPTIMIZER_ADAM;
    fill_in(&o->learning_rate, adam ? 1e-3F : 1);
    fill_in(&o->beta1, adam ? 0.9F : 0);
    fill_in(&o->beta2, adam ? 0.999F : 0.95F);
    fill_in(&o->epsilon, adam ? 1e-8F : 1e-6F);
    TRY(fields_check(trainer_fields, o));
    return check_use(o, model);
}

static void destroy(void *self)
{
    attn_trainer *trainer = self;
    optimizer_destroy(&trainer->optimizer);
    heap_free(trainer->frozen);
    heap_free(trainer->position);
    arena_destroy(&trainer->kept);
    object_release(trainer->gradients);
    object_release(trainer->model);
}

static attn_status check_float32(const attn_parameters *table, const char *name)
{
    int32_t precision = attn_parameters_precision(table);
    REQUIRE(precision == ATTN_PRECISION_FLOAT32,
            "%s: its weights are %s, which cannot be trained; load or convert it to float32", name,
            precision == ATTN_PRECISION_INT8 ? "int8" : "bfloat16");
    return ATTN_OK;
}

attn_status check_trainable(const attn_trainer *trainer)
{
    return trainer->model ? check_float32(&trainer->model->table, "model")
                          : check_float32(trained(trainer), "a layer");
}

attn_status check_has_model(const attn_trainer *trainer)
{
    REQUIRE_SET(trainer);
    REQUIRE(trainer->model, "trainer: was created for layers, and has no model");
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

static attn_status start(attn_trainer *self, const attn_parameters *table)
{
    struct optimizer_settings settings = optimizer_settings_of(&self->options);
    TRY(attn_gradients_create(table, &self->gradients));
    return optimizer_start(&self->optimizer, &settings, table);
}

attn_status trainer_create(attn_model *model, const attn_parameters *table,
                           const attn_trainer_options *options, attn_trainer **trainer)
{
    REQUIRE_SET(trainer);
    attn_trainer_options known = defaults;
    if (options)
        TRY(OPTIONS_READ(&known, options));
    TRY(resolve(&known, model));

    attn_trainer *self = object_create(sizeof *self, destroy);
    if (!self)
        return OUT_OF_MEMORY("the trainer");
    self->model = object_retain(model);
    self->options = known;
    attn_status status = start(self, table);
    if (status == ATTN_OK)
        *trainer = self;
    else
        object_release(self);
    return status;
}

attn_status attn_trainer_create(attn_model *model, const attn_trainer_options *options,
                                attn_trainer **trainer)
{
    REQUIRE_SET(model);
    REQUIRE(!is_ensemble(model), "model: an ensemble cannot be trained; train its members");
    if (hears(model))
        return FAIL(ATTN_UNSUPPORTED, "libattn %s cannot train or fine-tune a speech model",
                    attn_version());
    TRY(check_float32(&model->table, "model"));
    REQUIRE(parameters_version(&model->table) > 0,
            "model: its parameters are all zero, which cannot learn; initialize them first");
    return trainer_create(model, &model->table, options, trainer);
}

static attn_status join_tables(attn_parameters *all, int32_t count, attn_parameters *const *tables)
{
    for (int32_t i = 0; i < count; i++) {
        REQUIRE(tables[i], "tables[%d]: must not be NULL", i);
        TRY(check_float32(tables[i], "a layer"));
        char prefix[16];
        (void)snprintf(prefix, sizeof prefix, "%d.", i);
        for (int32_t j = 0; j < tables[i]->count; j++) {
            const struct entry *entry = &tables[i]->entries[j];
            const struct entry *earlier = entry_of(all, entry->parameter);
            REQUIRE(!earlier, "tables[%d]: its '%s' is already listed, as '%s'", i, entry->name,
                    earlier->name);
            parameters_include_entry(all, prefix, entry);
        }
    }
    TRY(all->failure);
    REQUIRE(all->count > 0, "tables: they have no parameters to train");
    return ATTN_OK;
}

attn_status attn_trainer_create_for_layers(int32_t count, attn_parameters *const *tables,
                                           const attn_trainer_options *options,
                                           attn_trainer **trainer)
{
    REQUIRE_SET(tables);
    attn_parameters *all = parameters_create();
    if (!all)
        return OUT_OF_MEMORY("the trainer");
    attn_status status = join_tables(all, count, tables);
    if (status == ATTN_OK)
        status = trainer_create(NULL, all, options, trainer);
    object_release(all->owner);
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
    TRY(check_has_model(trainer));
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

static attn_status copy_average(attn_model *copy, const attn_trainer *trainer, float *buffer)
{
    const attn_parameters *table = &trainer->model->table;
    TRY(parameters_allocate(&copy->table));
    for (int32_t i = 0; i < table->count; i++) {
        const struct parameter *from = table->entries[i].parameter;
        const struct entry *averaged = entry_of(trained(trainer), from);
        struct parameter *to = copy->table.entries[i].parameter;
        if (averaged)
            parameter_write(to, 0, entry_in(averaged, trainer->optimizer.slots[SLOT_AVERAGE]));
        else
            parameter_copy(to, from, buffer);
        to->version++;
    }
    return assets_copy(copy, trainer->model);
}

attn_status attn_trainer_average(const attn_trainer *trainer, attn_model **model)
{
    TRY(check_has_model(trainer));
    REQUIRE_SET(model);
    REQUIRE(trainer->optimizer.slots[SLOT_AVERAGE],
            "trainer: keeps no average, as its average_decay is 0");
    attn_model *copy;
    TRY(model_build(&trainer->model->options, &trainer->model->rules, &copy));
    float *buffer = heap_allocate(largest_block(&copy->table), sizeof *buffer);
    attn_status status = buffer ? copy_average(copy, trainer, buffer) : OUT_OF_MEMORY("the copy");
    heap_free(buffer);
    if (status == ATTN_OK)
        *model = copy;
    else
        object_release(copy);
    return status;
}
