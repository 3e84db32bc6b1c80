/* Validation, and the rule that the model's file is always the best so far. */
#include <math.h>

#include "train/loop.h"

#define SAME_LOSS 1e-6 /* The number of ranks changes the order of its sum. */

static void add_losses(struct training *training, const attn_model *model, double totals[TOTALS])
{
    attn_hypotheses *scored = NULL;
    check(attn_model_score(training->context, model, batch_view(&training->batch), &scored));
    for (int32_t item = 0; item < attn_hypotheses_items(scored); item++) {
        attn_hypothesis pair = {.size = sizeof pair};
        check(attn_hypotheses_get(scored, item, 0, &pair));
        totals[LOSS] -= pair.log_probability;
        totals[TOKENS] += pair.length;
    }
    attn_hypotheses_free(scored);
}

/* The mean negative log-probability of a validation token. A signal makes it meaningless. */
static double validate(struct loop *loop, const attn_model *model)
{
    struct training *training = loop->training;
    double totals[TOTALS] = {0};
    for (int64_t i = 0; i < batches_count(&training->validation) && !caught_signal; i++) {
        struct share share = batches_share(&training->validation, 0, i, training->ranks);
        while (share_next(&share, &training->batch))
            add_losses(training, model, totals);
        share_free(&share);
    }
    sum_over_ranks(loop, totals);
    return totals[LOSS] / totals[TOKENS];
}

/* Rank 0 asks --valid-command for all. */
static double score(struct loop *loop, const attn_model *model)
{
    if (!loop->training->valid_command || loop->stopping)
        return NAN;
    double totals[TOTALS] = {0};
    if (loop->training->ranks.own == 0)
        totals[SCORE] = judge(loop->training, model, &caught_signal);
    sum_over_ranks(loop, totals);
    return totals[SCORE];
}

/* Scores decide where both models have one, so a command that fails loses no progress. */
static bool beats(struct merit one, struct merit other)
{
    if (isnan(one.score) || isnan(other.score) || !isfinite(one.loss) || one.score == other.score)
        return one.loss < other.loss;
    return one.score > other.score;
}

/* With --overwrite, another training's model stays at the path until the first save. */
static bool is_of_this_training(attn_model *model, const struct training *training)
{
    attn_model *both = NULL;
    attn_status status =
        attn_model_create_ensemble(2, (attn_model *[]){model, training->model}, &both);
    attn_model_free(both);
    return status == ATTN_OK &&
           text_equals(asset_text(model, RECIPE_ASSET), asset_text(training->model, RECIPE_ASSET));
}

/* The file itself is asked, as a kill may have come between its save and the checkpoint's. */
void best_recall(struct loop *loop)
{
    struct training *training = loop->training;
    struct merit best = training->position.best;
    loop->kept = NO_MERIT;
    if (!training->is_resumed)
        return;
    attn_model *model = NULL;
    attn_status status = attn_model_load(training->model_path, &model);
    if (status == ATTN_OUT_OF_MEMORY)
        check(status);
    double totals[TOTALS] = {[FAILED] = !model || !is_of_this_training(model, training)};
    sum_over_ranks(loop, totals);
    if (totals[FAILED] == 0 && training->validation.pairs) {
        double loss = validate(loop, model);
        if (fabs(loss - best.loss) <= SAME_LOSS * loss)
            loop->kept = best;
        else if (isfinite(loss))
            loop->kept = (struct merit){loss, score(loop, model)};
    }
    attn_model_free(model);
}

struct verdict best_keep(struct loop *loop)
{
    struct training *training = loop->training;
    bool validates = training->validation.pairs > 0;
    struct verdict verdict = {.merit.loss = validates ? validate(loop, training->model) : 0};
    struct merit *merit = &verdict.merit;
    attn_model *average = NULL;
    if (validates && training->recipe.trainer.average_decay > 0) {
        check(attn_trainer_average(training->trainer, &average));
        double average_loss = validate(loop, average);
        verdict.averaged = average_loss < merit->loss;
        merit->loss = verdict.averaged ? average_loss : merit->loss;
    }
    const attn_model *model = verdict.averaged ? average : training->model;
    merit->score = score(loop, model);
    verdict.is_better = validates ? beats(*merit, training->position.best) : loop->failures == 0;
    verdict.saved = !loop->stopping && ((validates && beats(*merit, loop->kept)) ||
                                        (verdict.is_better && !beats(loop->kept, *merit)));
    if (verdict.saved && training->ranks.own == 0)
        check(attn_model_save(model, training->model_path));
    if (verdict.saved)
        loop->kept = *merit;
    attn_model_free(average);
    return verdict;
}
