/* The training loop. */
#include <inttypes.h>
#include <math.h>
#include <signal.h>

#include "base/files.h"
#include "train/loop.h"
#include "train/shuffle.h"

enum {
    MOST_FAILURES = 10,         /* Updates in a row that are not finite. */
    LEAST_PATIENCE_UPDATES = 50 /* An epoch shorter than this says little about a plateau. */
};

volatile sig_atomic_t caught_signal;

static void catch_signal(int number)
{
    caught_signal = number;
}

/* A signal lets the update finish: a cancelled one would have used up its random draws. */
static void catch_signals(void)
{
    struct sigaction action = {.sa_handler = catch_signal, .sa_flags = SA_RESTART};
    struct sigaction hangup;
    (void)sigaction(SIGINT, &action, NULL);
    (void)sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup */
        (void)sigaction(SIGHUP, &action, NULL);
    (void)signal(SIGPIPE, SIG_IGN); /* Losing the log must not lose the training. */
}

void sum_over_ranks(struct loop *loop, double totals[TOTALS])
{
    totals[SIGNALLED] = caught_signal != 0;
    ranks_sum_doubles(totals, TOTALS);
    loop->stopping = totals[SIGNALLED] > 0;
}

static bool is_finite(attn_status status)
{
    if (status != ATTN_NOT_FINITE)
        check(status);
    return status == ATTN_OK;
}

static void run_backward(struct training *training, double totals[TOTALS])
{
    attn_report report = {.size = sizeof report};
    totals[FAILED] += !is_finite(attn_trainer_backward(training->context, training->trainer,
                                                       batch_view(&training->batch), &report));
    totals[LOSS] += report.cross_entropy;
    totals[TOKENS] += (double)report.tokens;
}

/* Runs the backward passes of this rank's share of the next update. */
static void accumulate(struct training *training, double totals[TOTALS])
{
    struct position *position = &training->position;
    uint64_t key = derive_key(training->recipe.trainer.seed, (uint64_t)position->epochs);
    int64_t end =
        lesser(position->batches + training->recipe.accumulate, batches_count(&training->batches));
    for (; position->batches < end; position->batches++) {
        struct share share =
            batches_share(&training->batches, key, position->batches, training->ranks);
        while (share_next(&share, &training->batch))
            run_backward(training, totals);
        share_free(&share);
    }
}

/* Makes the same update on every rank; false if the gradient was not finite, and was dropped. */
static bool apply(struct training *training, const double totals[TOTALS], double rate)
{
    attn_gradients *gradients = attn_trainer_gradients(training->trainer);
    if (totals[FAILED] > 0) {
        check(attn_gradients_clear(gradients));
        return false;
    }
    if (training->ranks.count > 1) {
        attn_tensor view;
        check(attn_gradients_view(gradients, &view));
        ranks_sum_floats(view.data, view.shape[0]);
    }
    check(attn_trainer_set_learning_rate(training->trainer, (float)rate));
    return is_finite(
        attn_trainer_update(training->context, training->trainer, (int64_t)totals[TOKENS], NULL));
}

static void update(struct loop *loop)
{
    struct training *training = loop->training;
    double started = clock_seconds();
    double totals[TOTALS] = {0};
    accumulate(training, totals);
    sum_over_ranks(loop, totals);
    double share = schedule_rate(&training->schedule, &training->recipe,
                                 attn_trainer_updates(training->trainer) + 1);
    double rate = training->recipe.trainer.learning_rate * share * training->position.rate_scale;
    if (!apply(training, totals, rate)) {
        note("Skipped an update whose loss or gradient was not finite.");
        if (++loop->failures == MOST_FAILURES)
            die("the training has diverged; start again with a lower --learning-rate");
        return;
    }
    double seconds = clock_seconds() - started;
    loop->failures = 0;
    loop->seconds += seconds;
    loop->tokens += totals[TOKENS];
    training->position.loss += totals[LOSS];
    training->position.tokens += totals[TOKENS];
    loop->progress.learning_rate = rate;
    progress_update(&loop->progress, attn_trainer_updates(training->trainer), totals[LOSS],
                    totals[TOKENS], seconds);
}

/* Epoch 0 is the model that a fine-tuning starts from. */
static void report_epoch(const struct loop *loop, int64_t epoch, struct verdict verdict)
{
    struct training *training = loop->training;
    double speed = loop->tokens / fmax(loop->seconds, 1e-9);
    double loss = training->position.loss / training->position.tokens;
    double perplexity = training->validation.pairs ? exp(verdict.merit.loss) : NAN;
    struct buffer line = {0};
    buffer_printf(&line, "epoch %" PRId64 ": ", epoch);
    if (epoch)
        buffer_printf(&line, "%.1f s, %.0f target tokens/s, update %" PRId64 ", loss %.3f",
                      loop->seconds, speed, attn_trainer_updates(training->trainer), loss);
    else
        buffer_printf(&line, "before any update");
    if (training->validation.pairs)
        buffer_printf(&line, ", validation perplexity %.3f", perplexity);
    if (!isnan(verdict.merit.score))
        buffer_printf(&line, ", score %g", verdict.merit.score);
    note("%s%s%s", line.bytes, verdict.averaged ? ", averaged" : "",
         verdict.saved ? ", saved" : "");
    buffer_free(&line);

    struct log *log = &training->log;
    log_begin(log, "epoch");
    log_integer(log, "epoch", epoch);
    log_integer(log, "update", attn_trainer_updates(training->trainer));
    log_number(log, "seconds", loop->seconds);
    log_number(log, "tokens_per_second", speed);
    log_number(log, "loss", loss);
    log_number(log, "perplexity", perplexity);
    log_number(log, "score", verdict.merit.score);
    log_switch(log, "averaged", verdict.averaged);
    log_switch(log, "saved", verdict.saved);
    log_end(log);
}

static struct verdict assess(struct loop *loop, int64_t epoch)
{
    struct verdict verdict = best_keep(loop);
    if (!loop->stopping)
        report_epoch(loop, epoch, verdict);
    return verdict;
}

/* The model that a fine-tuning starts from is the first to beat. */
static void assess_start(struct loop *loop)
{
    struct training *training = loop->training;
    if (training->position.init_checksum == UNSET || !training->validation.pairs ||
        attn_trainer_updates(training->trainer))
        return;
    struct verdict verdict = assess(loop, 0);
    if (!loop->stopping && verdict.is_better)
        training->position.best = verdict.merit;
}

static void save_checkpoint(struct loop *loop)
{
    checkpoint_save(loop->training);
    loop->checkpointed = clock_seconds();
}

/* The model is saved before the checkpoint that counts on it: a kill in between repeats the save.
 */
static void finish_epoch(struct loop *loop)
{
    struct training *training = loop->training;
    struct position *position = &training->position;
    struct verdict verdict = assess(loop, position->epochs + 1);
    if (loop->stopping)
        return;
    position->epochs++;
    if (verdict.is_better || !training->validation.pairs) {
        position->best = verdict.merit;
        position->best_epoch = position->epochs;
    } else {
        position->rate_scale *= training->recipe.plateau_factor;
    }
    position->batches = 0;
    position->loss = position->tokens = loop->tokens = loop->seconds = 0;
    save_checkpoint(loop);
}

static bool out_of_patience(const struct training *training)
{
    int64_t epoch_updates = training->schedule.epoch_updates;
    int64_t waited = (training->position.epochs - training->position.best_epoch) * epoch_updates;
    int64_t patience = training->limits.patience;
    return patience && waited >= patience * greater(epoch_updates, LEAST_PATIENCE_UPDATES);
}

static bool is_done(const struct training *training)
{
    return training->position.epochs >= training->schedule.epochs ||
           attn_trainer_updates(training->trainer) >= training->schedule.updates ||
           out_of_patience(training);
}

static void report_end(const struct loop *loop)
{
    const struct training *training = loop->training;
    const struct position *position = &training->position;
    if (out_of_patience(training))
        note("Stopped early: no better model since epoch %" PRId64 ".", position->best_epoch);
    if (training->ranks.own == 0 && !file_exists(training->model_path))
        die("%s is missing: it was removed, or no epoch had a finite loss", training->model_path);
    if (position->init_checksum != UNSET && training->validation.pairs && !position->best_epoch &&
        loop->kept.loss == position->best.loss)
        note(
            "No update bettered the model, so it is saved as it was. Try a lower --learning-rate.");
    note("The model is in %s. Its .checkpoint file is only needed to --resume.",
         training->model_path);
}

static void log_the_end(struct training *training, bool is_interrupted)
{
    const char *reason = out_of_patience(training) ? "patience" : "finished";
    log_begin(&training->log, "end");
    log_integer(&training->log, "update", attn_trainer_updates(training->trainer));
    log_name(&training->log, "reason", is_interrupted ? "interrupted" : reason);
    log_end(&training->log);
}

int training_run(struct training *training)
{
    struct loop loop = {
        .training = training,
        .progress = {.epoch_updates = training->schedule.epoch_updates,
                     .last_update = training->schedule.updates,
                     .report_updates = training->report_updates,
                     .log = &training->log},
    };
    catch_signals();
    /* Each rank draws its own dropout. Rank 0's seed is the recipe's, which checkpoints so keep. */
    if (training->ranks.own != 0)
        check(attn_trainer_set_seed(training->trainer, derive_key(training->recipe.trainer.seed,
                                                                  (uint64_t)training->ranks.own)));
    save_checkpoint(&loop);
    best_recall(&loop);
    assess_start(&loop);
    progress_start(&loop.progress, attn_trainer_updates(training->trainer));

    while (!loop.stopping) {
        if (training->position.batches >= batches_count(&training->batches)) {
            finish_epoch(&loop);
            continue;
        }
        if (is_done(training))
            break;
        update(&loop);
        if (clock_seconds() - loop.checkpointed >= training->checkpoint_seconds)
            save_checkpoint(&loop);
    }
    /* A stop inside an epoch leaves the position alone, so that resuming is as if it never was. */
    bool inside_epoch = training->position.batches > 0;
    if (inside_epoch && !loop.stopping)
        (void)assess(&loop, training->position.epochs + 1);
    if (inside_epoch)
        save_checkpoint(&loop);
    log_the_end(training, loop.stopping);
    if (!loop.stopping) {
        report_end(&loop);
        return 0;
    }
    note("Interrupted after update %" PRId64 " and saved %s. Add --resume to go on.",
         attn_trainer_updates(training->trainer), training->checkpoint_path.bytes);
    return caught_signal ? caught_signal : SIGTERM;
}
