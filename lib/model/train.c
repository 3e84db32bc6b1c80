/* Backward passes over batches, and the updates that follow them. */
#include <math.h>

#include "core/options.h"
#include "core/random.h"
#include "core/tensor.h"
#include "model/pass.h"
#include "model/trainer.h"

/* REINFORCE's constants, from Xu et al. 2015. */
#define REWARD_SCALE 0.1F
#define ENTROPY_BONUS 0.002F
#define BASELINE_DECAY 0.9F

/* A pair's reward is its target's log-probability. Also moves the baseline on. */
static struct reinforce reward_pairs(struct worker *worker, const struct layout *layout,
                                     const float *log_probabilities, float *baseline)
{
    float *advantages = scratch_zeros(worker, 1, layout->batch).data;
    for (int64_t step = 0; step < layout->steps; step++) {
        for (int64_t i = 0; i < running_at(layout, step); i++)
            advantages[i] += log_probabilities[layout->starts[step] + i];
    }
    float total = 0;
    for (int64_t i = 0; i < layout->batch; i++) {
        total += advantages[i];
        advantages[i] = REWARD_SCALE * (advantages[i] - *baseline);
    }
    if (layout->batch > 0)
        *baseline =
            BASELINE_DECAY * *baseline + (1 - BASELINE_DECAY) * total / (float)layout->batch;
    return (struct reinforce){advantages, ENTROPY_BONUS};
}

/* Changes only the gradients, and `baseline`. */
static attn_report accumulate(struct worker *worker, attn_trainer *trainer, const attn_batch *batch,
                              float *baseline)
{
    const attn_model *model = trainer->model;
    const attn_trainer_options *o = &trainer->options;
    struct training training = {
        .keep = &trainer->kept,
        .key = random_mix(o->seed, (uint64_t)trainer->passes),
        .embedding_dropout = o->embedding_dropout,
        .annotation_dropout = o->annotation_dropout,
        .readout_dropout = o->readout_dropout,
        .reinforces = o->estimator == ATTN_ESTIMATOR_REINFORCE,
    };
    struct forced_pass pass = {0};
    arena_reset(training.keep, training.keep->peak);
    force(worker, model, batch, &training, &pass);

    struct matrix d_hidden = scratch_matrix(worker, pass.hidden.rows, pass.hidden.columns);
    struct losses losses = cross_entropy(worker, &model->decoder->output, pass.hidden, pass.gold,
                                         o->label_smoothing, d_hidden, trainer->gradients);
    attn_report report = {.tokens = pass.hidden.rows};
    for (int64_t i = 0; i < report.tokens; i++) {
        report.loss += losses.smoothed[i];
        report.cross_entropy -= losses.log_probabilities[i];
    }
    if (!isfinite(report.loss))
        give_up(worker,
                FAIL(ATTN_NOT_FINITE, "the loss is not finite, so the gradient was discarded"));

    struct reinforce reinforce = {0};
    if (training.reinforces)
        reinforce = reward_pairs(worker, &pass.decoder.layout, losses.log_probabilities, baseline);
    force_backward(worker, model, &pass, &training, d_hidden, reinforce, trainer->gradients);
    return report;
}

/* A backward pass if there is a batch, then an update over `tokens` unless that is negative. */
static attn_status run(attn_context *context, attn_trainer *trainer, const attn_batch *batch,
                       int64_t tokens, attn_report *report)
{
    CALL_BEGIN(context, worker);
    float baseline = trainer->baseline;
    attn_report result = batch ? accumulate(worker, trainer, batch, &baseline) : (attn_report){0};
    int64_t pending = trainer->tokens + result.tokens;
    if (tokens < 0)
        trainer->tokens = pending;
    else
        result.gradient_norm = optimize(worker, trainer, tokens ? tokens : pending);
    trainer->passes += batch != NULL;
    trainer->baseline = baseline;
    if (report)
        (void)OPTIONS_WRITE(report, report->size, &result);
    return call_end(context);
}

static attn_status train(attn_context *context, attn_trainer *trainer, const attn_batch *batch,
                         int64_t tokens, attn_report *report)
{
    if (report)
        TRY(options_check_size(report->size, "report"));
    attn_status status = run(context, trainer, batch, tokens, report);
    /* A backward pass that stopped half way has left its gradients half summed. */
    if (status == ATTN_NOT_FINITE ||
        (batch && status != ATTN_OK && status != ATTN_INVALID_ARGUMENT)) {
        (void)attn_gradients_clear(trainer->gradients);
        trainer->tokens = 0;
    }
    return status;
}

attn_status attn_trainer_backward(attn_context *context, attn_trainer *trainer,
                                  const attn_batch *batch, attn_report *report)
{
    REQUIRE_SET(trainer);
    attn_batch known;
    TRY(check_batch(trainer->model, batch, true, &known));
    return train(context, trainer, &known, -1, report);
}

attn_status attn_trainer_update(attn_context *context, attn_trainer *trainer, int64_t tokens,
                                attn_report *report)
{
    REQUIRE_SET(trainer);
    REQUIRE(tokens >= 0, "tokens: %lld is negative", (long long)tokens);
    REQUIRE(tokens > 0 || trainer->tokens > 0,
            "tokens: 0, and the trainer has seen none since its last update");
    return train(context, trainer, NULL, tokens, report);
}

attn_status attn_trainer_step(attn_context *context, attn_trainer *trainer, const attn_batch *batch,
                              attn_report *report)
{
    REQUIRE_SET(trainer);
    attn_batch known;
    TRY(check_batch(trainer->model, batch, true, &known));
    bool has_tokens = trainer->tokens > 0;
    for (int64_t i = 0; !has_tokens && i < known.target->shape[0]; i++)
        has_tokens = (known.target_lengths ? integer_at(known.target_lengths, i)
                                           : known.target->shape[1]) > 0;
    REQUIRE(has_tokens, "target: has no tokens to learn from");
    return train(context, trainer, &known, 0, report);
}
