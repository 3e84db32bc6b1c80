/* Cross-entropy with label smoothing e over V tokens:
 *
 *   loss = log sum exp z - (1 - e) z_gold - e mean z       dz = softmax z - (1 - e) onehot - e / V
 */
#include "layers/loss.h"

#include <math.h>

#include "core/arithmetic.h"
#include "core/pool.h"
#include "kernels/kernels.h"

/* The logits are held for this many rows at a time. Each chunk of a training step also makes a pass
 * over the layer's gradient, so there it has more: at least so many, and up to so many floats. */
enum {
    SCORED_ROWS = 96,
    TRAINED_ROWS = 128,
    TRAINED_FLOATS = 8 << 20
};

struct loss_job {
    struct matrix logits;
    const int32_t *gold;
    struct losses losses;
    float smoothing;
    bool with_gradient;
};

static void score_rows(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct loss_job *job = context;
    int64_t n = job->logits.columns;
    float e = job->smoothing;
    (void)worker;
    for (int64_t i = first; i < end; i++) {
        float *z = row_of(job->logits, i);
        float top = kernels->max(z, n);
        float gold = z[job->gold[i]] - top;
        float mean = e > 0 ? kernels->sum(z, n) / (float)n - top : 0;
        float sum = kernels->exp_sum(job->with_gradient ? z : NULL, z, top, n);
        job->losses.log_probabilities[i] = gold - logf(sum);
        job->losses.smoothed[i] = logf(sum) - (1 - e) * gold - e * mean;
        if (job->with_gradient) {
            kernels->scale_shift(z, 1 / sum, -e / (float)n, n);
            z[job->gold[i]] -= 1 - e;
        }
    }
}

void score_logits(struct worker *worker, struct matrix logits, const int32_t *gold, float smoothing,
                  bool with_gradient, struct losses losses)
{
    parallel_rows(worker, logits.rows, logits.columns * 2 * ELEMENT_COST, score_rows,
                  &(struct loss_job){logits, gold, losses, smoothing, with_gradient});
}

struct losses cross_entropy(struct worker *worker, const struct linear *output,
                            struct matrix hidden, const int32_t *gold, float smoothing,
                            struct matrix d_hidden, attn_gradients *gradients)
{
    struct losses losses = {scratch(worker, hidden.rows, sizeof(float)),
                            scratch(worker, hidden.rows, sizeof(float))};
    int64_t vocabulary = linear_output_dim(output);
    int64_t most = d_hidden.data ? greater(TRAINED_ROWS, TRAINED_FLOATS / vocabulary) : SCORED_ROWS;
    int64_t chunks = divide_up(hidden.rows, most);
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        size_t mark = scratch_mark(worker);
        int64_t first = hidden.rows * chunk / chunks;
        int64_t rows = hidden.rows * (chunk + 1) / chunks - first;
        struct matrix logits = scratch_lined(worker, rows, vocabulary);
        (void)linear_forward(worker, output, slice_rows(hidden, first, rows), logits, NULL);
        score_logits(worker, logits, gold + first, smoothing, d_hidden.data != NULL,
                     (struct losses){losses.log_probabilities + first, losses.smoothed + first});
        if (d_hidden.data)
            linear_backward(worker, output, slice_rows(hidden, first, rows), NO_MATRIX, logits,
                            slice_rows(d_hidden, first, rows), NO_MATRIX, gradients);
        scratch_rewind(worker, mark);
    }
    return losses;
}
