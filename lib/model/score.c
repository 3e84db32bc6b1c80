/* Scoring given pairs. */
#include "core/pool.h"
#include "core/tensor.h"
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

/* A batch, cut into parts of about as many target tokens each. */
struct scoring {
    const attn_model *model;
    const attn_batch *pairs;
    attn_hypotheses *result;
    int64_t tokens, parts;
};

static int32_t target_length(const attn_batch *pairs, int32_t item)
{
    return sentence_length(pairs->target, pairs->target_lengths, item);
}

static int32_t first_of_part(const struct scoring *self, int64_t part)
{
    int32_t items = (int32_t)self->pairs->source->shape[0];
    int32_t item = 0;
    for (int64_t before = 0; item < items && before * self->parts < part * self->tokens; item++)
        before += target_length(self->pairs, item);
    return part == self->parts ? items : item;
}

/* A view of some items of a tensor, which may be NULL. */
static const attn_tensor *some_items(attn_tensor *view, const attn_tensor *all, int64_t first,
                                     int64_t end)
{
    if (!all)
        return NULL;
    *view = *all;
    view->shape[0] = end - first;
    if (all->data)
        view->data = (char *)all->data + first * all->strides[0] * (int64_t)type_size(all->type);
    return view;
}

static void add_results(struct worker *worker, const struct scoring *self)
{
    const attn_batch *pairs = self->pairs;
    for (int32_t item = 0; item < pairs->source->shape[0]; item++) {
        if (!hypotheses_add(self->result, item, target_length(pairs, item),
                            sentence_length(pairs->source, pairs->source_lengths, item),
                            attends(self->model) && !hears(self->model), 0))
            give_up(worker, OUT_OF_MEMORY("the result"));
    }
}

static void score_part(struct worker *worker, void *job, int64_t part)
{
    const struct scoring *self = job;
    int32_t first = first_of_part(self, part);
    int32_t end = first_of_part(self, part + 1);
    attn_batch pairs = *self->pairs;
    const attn_tensor **tensors[] = {&pairs.source, &pairs.source_lengths, &pairs.target,
                                     &pairs.target_lengths, &pairs.starts};
    attn_tensor views[sizeof tensors / sizeof *tensors];
    for (size_t i = 0; i < sizeof views / sizeof *views; i++)
        *tensors[i] = some_items(&views[i], *tensors[i], first, end);
    struct scored scored = model_score(worker, self->model, &pairs);
    /* A long pair's weights are slow to make room for, so a single part does that last. */
    if (self->parts == 1)
        add_results(worker, self);
    const int64_t *rows = scored.rows;
    for (int32_t item = first; item < end; item++) {
        struct hypothesis *h = hypothesis_at(self->result, item, 0);
        fill_pair(h, &scored, rows, self->model->options.end_id);
        rows += h->length;
    }
}

static bool scores_apart(const attn_model *model, const attn_batch *pairs, int threads)
{
    enum {
        LONGEST = 256 /* A longer sentence could be most of the work. */
    };
    int64_t each = pairs->source->shape[0] / threads;
    return width_of(pairs->source) <= LONGEST && width_of(pairs->target) <= LONGEST &&
           is_faster_apart(threads, model->options.embedding_dim, each);
}

attn_status attn_model_score(attn_context *context, const attn_model *model,
                             const attn_batch *batch, attn_hypotheses **hypotheses)
{
    REQUIRE_SET(hypotheses);
    attn_batch pairs;
    TRY(check_batch(model, batch, true, &pairs));

    CALL_BEGIN(context, worker);
    int32_t items = (int32_t)pairs.source->shape[0];
    attn_hypotheses *result = call_own(worker, hypotheses_create(items, 1));
    struct scoring scoring = {model, &pairs, result, 0,
                              scores_apart(model, &pairs, worker->threads) ? worker->threads : 1};
    for (int32_t item = 0; item < items; item++)
        scoring.tokens += target_length(&pairs, item);
    if (scoring.parts > 1)
        add_results(worker, &scoring);
    parallel(worker, scoring.parts, INT64_MAX, score_part, &scoring);
    *hypotheses = object_retain(result);
    return call_end(context);
}
