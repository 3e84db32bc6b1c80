/* An ensemble on given targets. */
#include <math.h>

#include "kernels/kernels.h"
#include "model/ensemble/ensemble.h"

float log_mean(const float *x, int32_t count)
{
    float top = kernels->max(x, count);
    if (top == -INFINITY)
        return top;
    float sum = 0;
    for (int32_t i = 0; i < count; i++)
        sum += expf(x[i] - top);
    return top + logf(sum / (float)count);
}

static void add_weights(struct matrix sums, const struct scored *member, const attn_batch *batch)
{
    for (int64_t item = 0, row = 0; item < batch->source->shape[0]; item++) {
        int32_t keys = sentence_length(batch->source, batch->source_lengths, item);
        int64_t end = row + sentence_length(batch->target, batch->target_lengths, item);
        for (; row < end; row++)
            kernels->add_scaled(row_of(sums, row), row_of(member->weights, member->rows[row]), 1,
                                keys);
    }
}

struct scored ensemble_score(struct worker *worker, const attn_model *model,
                             const attn_batch *batch)
{
    const struct ensemble *self = ensemble_of(model);
    int64_t tokens = 0;
    for (int64_t item = 0; item < batch->target->shape[0]; item++)
        tokens += sentence_length(batch->target, batch->target_lengths, item);
    int32_t *gold = scratch(worker, tokens, sizeof *gold);
    struct matrix logs = scratch_matrix(worker, tokens, self->count);
    struct matrix weights = scratch_zeros(worker, tokens, batch->source->shape[1]);
    int32_t attending = 0;
    for (int32_t m = 0; m < self->count; m++) {
        size_t mark = scratch_mark(worker);
        struct scored member = model_score(worker, self->members[m], batch);
        for (int64_t i = 0; i < tokens; i++) {
            gold[i] = member.gold[member.rows[i]];
            row_of(logs, i)[m] = member.log_probabilities[member.rows[i]];
        }
        if (member.weights.data) {
            add_weights(weights, &member, batch);
            attending++;
        }
        scratch_rewind(worker, mark);
    }

    float *log_probabilities = scratch(worker, tokens, sizeof *log_probabilities);
    int64_t *rows = scratch(worker, tokens, sizeof *rows);
    for (int64_t i = 0; i < tokens; i++) {
        log_probabilities[i] = log_mean(row_of(logs, i), self->count);
        rows[i] = i;
    }
    if (attending)
        matrix_scale(weights, 1 / (float)attending);
    return (struct scored){gold, log_probabilities, attending ? weights : NO_MATRIX, rows};
}
