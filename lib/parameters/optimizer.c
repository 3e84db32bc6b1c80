#include "parameters/optimizer.h"

#include <math.h>

#include "core/arithmetic.h"
#include "core/pool.h"

enum {
    SLICE_FLOATS = 16 << 10,
    UPDATE_COST = 4 * ELEMENT_COST,
    PARTS_PER_THREAD = 4
};

attn_status optimizer_start(struct optimizer *optimizer, const struct optimizer_settings *settings,
                            const attn_parameters *table)
{
    const bool needed[SLOT_COUNT] = {
        [SLOT_FIRST] = settings->method != ATTN_OPTIMIZER_SGD || settings->beta1 > 0,
        [SLOT_SECOND] = settings->method != ATTN_OPTIMIZER_SGD,
        [SLOT_AVERAGE] = settings->average_decay > 0,
    };
    for (int i = 0; i < SLOT_COUNT; i++) {
        optimizer->slots[i] = needed[i] ? heap_allocate(table->elements, sizeof(float)) : NULL;
        if (needed[i] && !optimizer->slots[i])
            return OUT_OF_MEMORY("the optimizer's state");
    }
    for (int32_t i = 0; needed[SLOT_AVERAGE] && i < table->count; i++)
        parameter_read(table->entries[i].parameter, 0,
                       entry_in(&table->entries[i], optimizer->slots[SLOT_AVERAGE]));
    return ATTN_OK;
}

void optimizer_destroy(struct optimizer *optimizer)
{
    for (int i = 0; i < SLOT_COUNT; i++)
        heap_free(optimizer->slots[i]);
}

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
    const struct optimizer *optimizer;
    const attn_gradients *gradients;
    void (*kernel)(const struct update *update);
    struct update settings;
    float average_decay;
    struct matrix buffers; /* A row for each part, with room for a block. */
};

static float *slot_at(const struct optimizer *optimizer, enum slot slot, int64_t offset)
{
    return optimizer->slots[slot] ? optimizer->slots[slot] + offset : NULL;
}

/* The rows are unpacked, updated, averaged and packed again while they are in the cache. */
static void update_block(const struct update_job *job, const struct entry *entry, int64_t first,
                         struct matrix block)
{
    int64_t offset = entry->offset + first * block.columns;
    struct update update = job->settings;
    update.count = block.rows * block.columns;
    update.value = block.data;
    update.gradient = job->gradients->data + offset;
    update.first = slot_at(job->optimizer, SLOT_FIRST, offset);
    update.second = slot_at(job->optimizer, SLOT_SECOND, offset);
    parameter_read(entry->parameter, first, block);
    job->kernel(&update);
    float *average = slot_at(job->optimizer, SLOT_AVERAGE, offset);
    if (average) {
        kernels->scale(average, average, job->average_decay, update.count);
        kernels->add_scaled(average, update.value, 1 - job->average_decay, update.count);
    }
    parameter_write(entry->parameter, first, block);
}

/* A part takes the blocks that start in its share of the table's elements. */
static void update_part(struct worker *worker, void *context, int64_t part)
{
    const struct update_job *job = context;
    const attn_parameters *table = job->gradients->table;
    int64_t share = divide_up(table->elements, job->buffers.rows);
    (void)worker;
    for (const struct entry *e = table->entries; e < table->entries + table->count; e++) {
        struct matrix block;
        for (int64_t first = 0; first < e->parameter->rows; first += block.rows) {
            block = parameter_block(e->parameter, first, row_of(job->buffers, part));
            if ((e->offset + first * block.columns) / share == part)
                update_block(job, e, first, block);
        }
    }
}

static struct update settings_of(const struct optimizer_settings *o, double step, double scale)
{
    struct update settings = {.scale = (float)scale,
                              .rate = o->learning_rate,
                              .beta1 = o->beta1,
                              .beta2 = o->beta2,
                              .epsilon = o->epsilon,
                              .shrink = 1 - o->learning_rate * o->weight_decay};
    if (o->method == ATTN_OPTIMIZER_ADAM) {
        settings.rate = (float)(o->learning_rate / (1 - pow(o->beta1, step)));
        settings.second_unbias = (float)(1 / sqrt(1 - pow(o->beta2, step)));
    }
    return settings;
}

float optimize(struct worker *worker, struct optimizer *optimizer,
               const struct optimizer_settings *settings, attn_gradients *gradients, int64_t count)
{
    const attn_parameters *table = gradients->table;
    double norm = norm_of(worker, gradients) / (double)count;
    if (!isfinite(norm))
        give_up(worker, FAIL(ATTN_NOT_FINITE, "the gradient is not finite, so it was discarded"));
    double clip =
        settings->clip_norm > 0 && norm > settings->clip_norm ? settings->clip_norm / norm : 1;
    double step = (double)optimizer->updates + 1;
    int64_t cost = times(table->elements, UPDATE_COST);
    int64_t parts = (int64_t)PARTS_PER_THREAD * threads_for(worker, cost);
    void (*const methods[])(const struct update *) = {[ATTN_OPTIMIZER_ADAM] = kernels->adam,
                                                      [ATTN_OPTIMIZER_ADADELTA] = kernels->adadelta,
                                                      [ATTN_OPTIMIZER_SGD] = kernels->sgd};
    struct update_job job = {
        .optimizer = optimizer,
        .gradients = gradients,
        .kernel = methods[settings->method],
        .settings = settings_of(settings, step, clip / (double)count),
        /* Early on, the average forgets faster, so that the random start does not linger in it. */
        .average_decay = (float)fmin(settings->average_decay, step / (step + 9)),
        .buffers = scratch_lined(worker, parts, largest_block(table)),
    };

    call_commit(worker);
    parallel(worker, parts, cost, update_part, &job);
    for (int32_t i = 0; i < table->count; i++)
        table->entries[i].parameter->version++;
    optimizer->updates++;
    return (float)norm;
}
