#include "layers/transformer/past.h"

#include <math.h>

#include "core/arithmetic.h"
#include "core/pool.h"

enum {
    FIRST_CAPACITY = 32
};

struct step_job {
    const struct past *past;
    const struct sublayer *sublayer;
    struct matrix projected, contexts;
};

/* Leaves each head's weights in `scores`, short of their factors. */
static void attend_scattered(float *context, const float *query, struct scattered keys, float scale,
                             struct matrix bias, struct matrix scores, struct matrix factors)
{
    float *sums = row_of(factors, 0);
    float *maxima = row_of(factors, 1);
    kernels->scattered_scores(scores, query, scale, &keys);
    if (bias.data)
        matrix_add(scores, bias);
    for (int64_t head = 0; head < keys.heads; head++) {
        maxima[head] = -INFINITY;
        sums[head] = 0;
    }
    kernels->softmax_block(scores, maxima, sums, row_of(factors, 2));
    for (int64_t head = 0; head < keys.heads; head++)
        sums[head] = sums[head] == 0 ? 0 : 1 / sums[head];
    keys.offset += keys.heads * keys.width;
    kernels->scattered_sum(context, scores, sums, &keys);
}

static void attend_rows(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct step_job *job = context;
    const struct past *past = job->past;
    const struct stack *stack = past->stack;
    bool is_cross = job->sublayer->kind == CROSS_ATTENTION;
    int64_t width = attention_width(stack);
    struct matrix room =
        scratch_lined(worker, stack->heads, is_cross ? past->sources.longest : past->length);
    struct matrix factors = scratch_matrix(worker, 3, stack->heads);
    for (int64_t i = first; i < end; i++) {
        const float *query = row_of(job->projected, i);
        struct scattered keys = {past->rows + i * past->capacity, past->length,
                                 job->sublayer->layer * (2 * width), stack->heads,
                                 stack->head_width};
        if (is_cross) {
            keys.rows = past->source_rows + past->sources.starts[past->items[i]];
            keys.count = length_of(&past->sources, past->items[i]);
        } else {
            floats_copy((float *)keys.rows[keys.count - 1] + keys.offset, query + width, 2 * width);
        }
        struct matrix scores = slice_columns(room, 0, keys.count);
        attend_scattered(row_of(job->contexts, i), query, keys, stack->score_scale,
                         is_cross ? NO_MATRIX : past->bias, scores, factors);

        if (!past->weights.data || !is_aligning(stack, job->sublayer))
            continue;
        matrix_clear(slice_rows(past->weights, i, 1));
        for (int64_t head = 0; head < stack->heads; head++)
            kernels->add_scaled(row_of(past->weights, i), row_of(scores, head),
                                factors.data[head] / (float)stack->heads, keys.count);
    }
}

static void attend_past(struct worker *worker, struct attender *attender,
                        const struct sublayer *sublayer, struct matrix projected,
                        struct matrix contexts)
{
    const struct past *self = (struct past *)attender;
    int64_t keys = sublayer->kind == CROSS_ATTENTION ? self->sources.longest : self->length;
    parallel_rows(worker, contexts.rows, keys * contexts.columns * (ELEMENT_COST / 2), attend_rows,
                  &(struct step_job){self, sublayer, projected, contexts});
}

static struct matrix take_keys_values(struct worker *worker, const struct stack *stack,
                                      int64_t rows)
{
    return scratch_lined(worker, rows, stack->layers * (2 * attention_width(stack)));
}

void past_start(struct worker *worker, struct past *self, const struct stack *decoder,
                const struct sentence_pass *source, int64_t most_rows)
{
    int64_t rows = source->sentences.rows;
    *self = (struct past){.attender = {.attend = attend_past},
                          .stack = decoder,
                          .sources = source->sentences,
                          .source_rows = scratch(worker, rows, sizeof(float *)),
                          .most_rows = most_rows};
    struct matrix all = take_keys_values(worker, decoder, rows);
    for (int64_t i = 0; i < rows; i++)
        self->source_rows[i] = row_of(all, i);
    int64_t width = 2 * attention_width(decoder);
    for (const struct sublayer *s = decoder->sublayers; s < decoder->sublayers + decoder->count;
         s++) {
        if (s->kind == CROSS_ATTENTION)
            (void)linear_forward(worker, &s->source, source->states,
                                 slice_columns(all, s->layer * width, width), NULL);
    }
}

void past_extend(struct worker *worker, struct past *self, const int32_t *parents, int64_t count)
{
    const float **before = self->rows;
    int64_t stride = self->capacity;
    self->rows = self->spare_rows;
    self->spare_rows = before;
    if (self->length == self->capacity) {
        self->capacity = greater(FIRST_CAPACITY, 2 * self->capacity);
        self->rows = scratch(worker, times(self->most_rows, self->capacity), sizeof(float *));
        self->spare_rows = scratch(worker, times(self->most_rows, self->capacity), sizeof(float *));
    }
    struct matrix fresh = take_keys_values(worker, self->stack, count);
    for (int64_t i = 0; i < count; i++) {
        const float **list = self->rows + i * self->capacity;
        for (int64_t t = 0; t < self->length; t++)
            list[t] = before[parents[i] * stride + t];
        list[self->length] = row_of(fresh, i);
    }
    self->length++;
}

struct matrix past_step(struct worker *worker, struct past *self, const int32_t *tokens,
                        const int32_t *items, int64_t count)
{
    int32_t *positions = scratch(worker, count, sizeof *positions);
    for (int64_t i = 0; i < count; i++)
        positions[i] = (int32_t)self->length - 1;
    self->items = items;
    self->bias = distance_bias(worker, &self->stack->positions, 1 - self->length, self->length);
    struct stack_pass pass = {
        .rows = count, .tokens = tokens, .positions = positions, .attender = &self->attender};
    return stack_run(worker, self->stack, &pass, NULL);
}
