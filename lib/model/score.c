/* Scoring given pairs. */
#include "model/pass.h"
#include "search/hypotheses.h"

static void add_pair(struct worker *worker, const attn_model *model, const struct forced_pass *pass,
                     const float *log_probabilities, int64_t sorted, attn_hypotheses *hypotheses)
{
    const struct layout *layout = &pass->decoder.layout;
    struct matrix weights = parts_of(model->decoder, pass->decoder.states).weights;
    int32_t item = layout->order[sorted];
    int32_t length = layout->lengths[item];
    int32_t keys = pass->encoding.pass.layout.lengths[item];
    struct hypothesis *h = hypotheses_add(hypotheses, item, length, keys, weights.data != NULL, 0);
    if (!h)
        give_up(worker, OUT_OF_MEMORY("the result"));
    for (int64_t step = 0; step < length; step++) {
        int64_t row = layout->starts[step] + sorted;
        h->tokens[step] = pass->gold[row];
        h->token_scores[step] = log_probabilities[row];
        h->log_probability += log_probabilities[row];
        if (weights.data)
            floats_copy(h->weights + step * keys, row_of(weights, row), keys);
    }
    h->score = h->log_probability;
    if (length == 0 || h->tokens[length - 1] != model->options.end_id)
        h->flags = ATTN_HYPOTHESIS_CUT_OFF;
}

attn_status attn_model_score(attn_context *context, const attn_model *model,
                             const attn_batch *batch, attn_hypotheses **hypotheses)
{
    REQUIRE_SET(hypotheses);
    attn_batch known;
    TRY(check_batch(model, batch, true, &known));

    CALL_BEGIN(context, worker);
    struct forced_pass pass = {0};
    force(worker, model, &known, &(struct training){0}, &pass);
    struct losses losses =
        cross_entropy(worker, &model->decoder->output, pass.hidden, pass.gold, 0, NO_MATRIX, NULL);
    attn_hypotheses *result =
        call_own(worker, hypotheses_create((int32_t)pass.decoder.layout.batch, 1));
    for (int64_t i = 0; i < pass.decoder.layout.batch; i++)
        add_pair(worker, model, &pass, losses.log_probabilities, i, result);
    *hypotheses = object_retain(result);
    return call_end(context);
}
