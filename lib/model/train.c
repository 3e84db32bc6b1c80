/* Backward passes over batches, and the updates that follow them. */
#include <math.h>

#include "core/options.h"
#include "core/random.h"
#include "layers/loss.h"
#include "model/trainer.h"

/* Changes only the gradients. */
static attn_report accumulate(struct worker *worker, attn_trainer *trainer, const attn_batch *batch,
                              struct training *training)
{
    const attn_model *model = trainer->model;
    if (trainer->precision == ATTN_PRECISION_BFLOAT16 && !always_blas(worker))
        worker->context->rounding = parameters_round(worker, &model->table);
    arena_reset(training->keep, training->keep->peak);
    struct target_pass *targets =
        model->architecture->teacher_force(worker, model, batch, training);

    struct matrix d_hidden = scratch_matrix(worker, targets->hidden.rows, targets->hidden.columns);
    struct losses losses =
        cross_entropy(worker, targets->output, targets->hidden, targets->gold,
                      trainer->options.label_smoothing, d_hidden, trainer->gradients);
    attn_report report = {.tokens = d_hidden.rows};
    for (int64_t i = 0; i < report.tokens; i++) {
        report.loss += losses.smoothed[i];
        report.cross_entropy -= losses.log_probabilities[i];
    }
    if (!isfinite(report.loss))
        give_up(worker,
                FAIL(ATTN_NOT_FINITE, "the loss is not finite, so the gradient was discarded"));

    model->architecture->teacher_force_backward(worker, model, targets, training, d_hidden,
                                                losses.log_probabilities, trainer->gradients);
    return report;
}

/* A backward pass if there is a batch, then an update over `tokens` unless that is negative. */
static attn_status run(attn_context *context, attn_trainer *trainer, const attn_batch *batch,
                       int64_t tokens, attn_report *report)
{
    CALL_BEGIN(context, worker);
    struct training training = {
        .options = &trainer->options,
        .keep = &trainer->kept,
        .key = random_mix(trainer->options.seed, (uint64_t)trainer->passes),
        .trains_encoder = batch && trains_encoder(trainer),
        .baseline = trainer->baseline,
    };
    attn_report result = batch ? accumulate(worker, trainer, batch, &training) : (attn_report){0};
    int64_t pending = trainer->tokens + result.tokens;
    if (tokens >= 0) {
        struct optimizer_settings settings = optimizer_settings_of(&trainer->options);
        result.gradient_norm = optimize(worker, &trainer->optimizer, &settings, trainer->gradients,
                                        tokens ? tokens : pending);
    }
    trainer->tokens = tokens < 0 ? pending : 0;
    trainer->passes += batch != NULL;
    trainer->baseline = training.baseline;
    if (report)
        (void)OPTIONS_WRITE(report, report->size, &result);
    return call_end(context);
}

static attn_status train(attn_context *context, attn_trainer *trainer, const attn_batch *batch,
                         int64_t tokens, attn_report *report)
{
    if (report)
        TRY(options_check_size(report->size, "report"));
    TRY(check_trainable(trainer));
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
    TRY(check_has_model(trainer));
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
    TRY(check_has_model(trainer));
    attn_batch known;
    TRY(check_batch(trainer->model, batch, true, &known));
    bool has_tokens = trainer->tokens > 0;
    for (int64_t i = 0; !has_tokens && i < known.target->shape[0]; i++)
        has_tokens = sentence_length(known.target, known.target_lengths, i) > 0;
    REQUIRE(has_tokens, "target: has no tokens to learn from");
    return train(context, trainer, &known, 0, report);
}
