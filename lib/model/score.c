/* Scoring given pairs. */
#include "layers/loss.h"
#include "model/model.h"
#include "search/hypotheses.h"

struct scored model_score(struct worker *worker, const attn_model *model, const attn_batch *batch)
{
    if (model->architecture->score)
        return model->architecture->score(worker, model, batch);
    const struct target_pass *targets =
        model->architecture->teacher_force(worker, model, batch, NULL);
    struct losses losses =
        cross_entropy(worker, targets->output, targets->hidden, targets->gold, 0, NO_MATRIX, NULL);
    return (struct scored){targets->gold, losses.log_probabilities, targets->weights,
                           targets->rows};
}

static void fill_pair(struct hypothesis *h, const struct scored *scored, const int64_t *rows,
                      int32_t end_id)
{
    for (int64_t step = 0; step < h->length; step++) {
        h->tokens[step] = scored->gold[rows[step]];
        h->token_scores[step] = scored->log_probabilities[rows[step]];
        h->log_probability += h->token_scores[step];
        if (h->weights)
            floats_copy(h->weights + step * h->source_length, row_of(scored->weights, rows[step]),
                        h->source_length);
    }
    h->score = h->log_probability;
    if (h->length == 0 || h->tokens[h->length - 1] != end_id)
        h->flags = ATTN_HYPOTHESIS_CUT_OFF;
}

attn_status attn_model_score(attn_context *context, const attn_model *model,
                             const attn_batch *batch, attn_hypotheses **hypotheses)
{
    REQUIRE_SET(hypotheses);
    attn_batch pairs;
    TRY(check_batch(model, batch, true, &pairs));

    CALL_BEGIN(context, worker);
    struct scored scored = model_score(worker, model, &pairs);
    int32_t items = (int32_t)pairs.source->shape[0];
    attn_hypotheses *result = call_own(worker, hypotheses_create(items, 1));
    const int64_t *rows = scored.rows;
    for (int32_t item = 0; item < items; item++) {
        struct hypothesis *h =
            hypotheses_add(result, item, sentence_length(pairs.target, pairs.target_lengths, item),
                           sentence_length(pairs.source, pairs.source_lengths, item),
                           scored.weights.data != NULL, 0);
        if (!h)
            give_up(worker, OUT_OF_MEMORY("the result"));
        fill_pair(h, &scored, rows, model->options.end_id);
        rows += h->length;
    }
    *hypotheses = object_retain(result);
    return call_end(context);
}
