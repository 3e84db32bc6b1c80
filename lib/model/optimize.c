/* One update of the weights from the summed gradients. */
#include <math.h>

#include "core/arithmetic.h"
#include "core/pool.h"
#include "kernels/kernels.h"
#include "layers/gradients.h"
#include "model/trainer.h"

enum {
    SLICE_FLOATS = 16 << 10,
    UPDATE_COST = 4 * ELEMENT_COST
};

struct norm_job {
    const float *gradients;
    int64_t count;
    float *squares; /* One for each slice, so that their sum has a fixed order. */
};

static void square_slices(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct norm_job *job = context;
    (void)worker;
    for (int64_t i = first; i < end; i++) {
        const float *slice = job->gradients + i * SLICE_FLOATS;
        job->squares[i] =
            kernels->dot(slice, slice, lesser(SLICE_FLOATS, job->count - i * SLICE_FLOATS));
    }
}

static double norm_of(struct worker *worker, const attn_gradients *gradients)
{
    int64_t slices = divide_up(gradients->table->elements, SLICE_FLOATS);
    struct norm_job job = {gradients->data, gradients->table->elements,
                           scratch(worker, slices, sizeof(float))};
    parallel_rows(worker, slices, (int64_t)SLICE_FLOATS * ELEMENT_COST, square_slices, &job);
    double sum = 0;
    for (int64_t i = 0; i < slices; i++)
        sum += job.squares[i];
    return sqrt(sum);
}

struct update_job {
    const attn_trainer *trainer;
    struct update settings;
    float average_decay;
    const struct entry *entry;
    int64_t first_row, end_row; /* One packed block of the parameter. */
};

static float *slot_at(const attn_trainer *trainer, enum slot slot, int64_t offset)
{
    return trainer->slots[slot] ? trainer->slots[slot] + offset : NULL;
}

/* A panel's rows are updated, averaged and packed again while they are in the cache. */
static void update_panels(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct update_job *job = context;
    const attn_trainer *trainer = job->trainer;
    struct parameter *parameter = job->entry->parameter;
    void (*const optimizers[])(const struct update *) = {[ATTN_OPTIMIZER_ADAM] = kernels->adam,
                                                         [ATTN_OPTIMIZER_ADADELTA] =
                                                             kernels->adadelta,
                                                         [ATTN_OPTIMIZER_SGD] = kernels->sgd};
    (void)worker;
    for (int64_t panel = first; panel < end; panel++) {
        int64_t row = job->first_row + panel * kernels->panel;
        int64_t rows = lesser(kernels->panel, job->end_row - row);
        int64_t offset = job->entry->offset + row * parameter->value.columns;
        struct update update = job->settings;
        update.count = rows * parameter->value.columns;
        update.value = row_of(parameter->value, row);
        update.gradient = trainer->gradients->data + offset;
        update.first = slot_at(trainer, SLOT_FIRST, offset);
        update.second = slot_at(trainer, SLOT_SECOND, offset);
        optimizers[trainer->options.optimizer](&update);
        float *average = slot_at(trainer, SLOT_AVERAGE, offset);
        if (average) {
            kernels->scale(average, average, job->average_decay, update.count);
            kernels->add_scaled(average, update.value, 1 - job->average_decay, update.count);
        }
        parameter_pack_rows(parameter, row, rows);
    }
}

static void update_block(struct worker *worker, struct update_job *job, int64_t first_row,
                         int64_t end_row)
{
    job->first_row = first_row;
    job->end_row = end_row;
    parallel_rows(worker, divide_up(end_row - first_row, kernels->panel),
                  kernels->panel * job->entry->parameter->value.columns * UPDATE_COST,
                  update_panels, job);
}

static struct update settings_of(const attn_trainer_options *o, double step, double scale)
{
    struct update settings = {.scale = (float)scale,
                              .rate = o->learning_rate,
                              .beta1 = o->beta1,
                              .beta2 = o->beta2,
                              .epsilon = o->epsilon,
                              .shrink = 1 - o->learning_rate * o->weight_decay};
    if (o->optimizer == ATTN_OPTIMIZER_ADAM) {
        settings.rate = (float)(o->learning_rate / (1 - pow(o->beta1, step)));
        settings.second_unbias = (float)(1 / sqrt(1 - pow(o->beta2, step)));
    }
    return settings;
}

float optimize(struct worker *worker, attn_trainer *trainer, int64_t tokens)
{
    const attn_trainer_options *o = &trainer->options;
    double norm = norm_of(worker, trainer->gradients) / (double)tokens;
    if (!isfinite(norm))
        give_up(worker, FAIL(ATTN_NOT_FINITE, "the gradient is not finite, so it was discarded"));
    double clip = o->clip_norm > 0 && norm > o->clip_norm ? o->clip_norm / norm : 1;
    double step = (double)trainer->updates + 1;

    call_commit(worker);
    /* Early on, the average forgets faster, so that the random start does not linger in it. */
    struct update_job job = {.trainer = trainer,
                             .settings = settings_of(o, step, clip / (double)tokens),
                             .average_decay = (float)fmin(o->average_decay, step / (step + 9))};
    const attn_parameters *table = &trainer->model->table;
    for (job.entry = table->entries; job.entry < table->entries + table->count; job.entry++) {
        struct parameter *parameter = job.entry->parameter;
        update_block(worker, &job, 0, parameter->spec.split);
        update_block(worker, &job, parameter->spec.split, parameter->value.rows);
        parameter->version++;
    }
    trainer->updates++;
    trainer->tokens = 0;
    return (float)norm;
}
