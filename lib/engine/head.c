/* The head: from a step's hidden states to the scores that its beams choose by. */
#include "engine/engine.h"
#include "search/refine.h"

/* The model's output layer, if a coarse pass over it pays. */
static const struct linear *coarse_layer(const struct worker *worker, const attn_model *model)
{
    if (!model->architecture->output || always_blas(worker))
        return NULL;
    const struct linear *output = model->architecture->output(model);
    return suits_coarse_pass(output) ? output : NULL;
}

/* The states of the turns that have these estimates, or none, less those of prompts. */
static struct matrix gather(struct worker *worker, struct matrix hidden, struct turn *turns,
                            int32_t count, const struct estimates *estimates)
{
    struct matrix kept = scratch_lined(worker, hidden.rows, hidden.columns);
    int64_t end = 0;
    kept.rows = 0;
    for (struct turn *turn = turns; turn < turns + count; turn++) {
        int64_t tokens = (int64_t)turn->beam->rows * turn->span;
        end += tokens;
        if (turn->estimates != estimates)
            continue;
        int64_t rows = tokens - beam_certain(turn->beam, turn->span);
        matrix_copy(slice_rows(kept, kept.rows, rows), slice_rows(hidden, end - rows, rows));
        turn->first_row = kept.rows;
        turn->scores.rows = rows;
        kept.rows += rows;
    }
    return kept;
}

void run_head(struct worker *worker, attn_engine *self, struct matrix hidden, struct turn *turns,
              int32_t count)
{
    const attn_model *model = self->model;
    const struct linear *layer = coarse_layer(worker, model);
    struct estimates *estimates = scratch(worker, 1, sizeof *estimates);
    for (int32_t i = 0; i < count; i++)
        turns[i].estimates = layer && takes_estimates(turns[i].beam) ? estimates : NULL;

    struct matrix states = gather(worker, hidden, turns, count, estimates);
    if (states.rows > 0) {
        hold_coarse_weights(worker, layer, &self->coarse);
        *estimates = estimate_logits(worker, layer, self->coarse, states);
    }
    states = gather(worker, hidden, turns, count, NULL);
    struct matrix logits = scratch_lined(worker, states.rows, model->options.target_vocabulary);
    if (states.rows > 0)
        stepper_of(model)->head(worker, model, states, logits);
    for (struct turn *turn = turns; turn < turns + count; turn++)
        turn->scores = slice_rows(turn->estimates ? estimates->logits : logits, turn->first_row,
                                  turn->scores.rows);
}
