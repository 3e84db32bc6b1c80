/* The model's pass over given targets, which scoring and training share. */
#include "layers/embedding.h"
#include "layers/tape.h"
#include "model/recurrent/recurrent.h"

/* The numbers of a pass's random draws. */
enum draw {
    DRAW_SOURCE,
    DRAW_TARGET,
    DRAW_ANNOTATIONS,
    DRAW_READOUT,
    DRAW_ATTENTION
};

/* Rows are those of the decoder's layout. */
struct whole_pass {
    struct target_pass base;
    struct encoding encoding;
    struct decoder_pass decoder;
    const int32_t *previous;
    struct dropout word_dropout, readout_dropout;
};

/* Each step reads the token before its own. */
static const int32_t *shifted(struct worker *worker, struct arena *arena,
                              const struct layout *layout, const int32_t *gold,
                              const attn_model *model, const attn_batch *batch)
{
    int32_t *previous = take(worker, arena, layout->rows, sizeof *previous);
    for (int64_t step = 0; step < layout->steps; step++) {
        for (int64_t i = 0; i < running_at(layout, step); i++)
            previous[layout->starts[step] + i] = step ? gold[layout->starts[step - 1] + i]
                                                      : start_of(model, batch, layout->order[i]);
    }
    return previous;
}

static const int64_t *rows_by_sentence(struct worker *worker, const struct layout *layout)
{
    int64_t *rows = scratch(worker, layout->rows, sizeof *rows);
    int64_t *firsts = scratch(worker, layout->batch, sizeof *firsts);
    for (int64_t item = 0, first = 0; item < layout->batch; first += layout->lengths[item++])
        firsts[item] = first;
    for (int64_t step = 0; step < layout->steps; step++) {
        for (int64_t i = 0; i < running_at(layout, step); i++)
            rows[firsts[layout->order[i]] + step] = layout->starts[step] + i;
    }
    return rows;
}

static void prepare_training(struct whole_pass *pass, const struct training *training)
{
    const attn_trainer_options *o = training->options;
    uint64_t key = training->key;
    pass->encoding.word_dropout = dropout_at(o->embedding_dropout, key, DRAW_SOURCE);
    pass->encoding.annotation_dropout = dropout_at(o->annotation_dropout, key, DRAW_ANNOTATIONS);
    pass->word_dropout = dropout_at(o->embedding_dropout, key, DRAW_TARGET);
    pass->readout_dropout = dropout_at(o->readout_dropout, key, DRAW_READOUT);
    pass->decoder.reinforces = o->estimator == ATTN_ESTIMATOR_REINFORCE;
}

struct target_pass *recurrent_teacher_force(struct worker *worker, const attn_model *model,
                                            const attn_batch *batch,
                                            const struct training *training)
{
    const struct recurrent *self = recurrent_of(model);
    struct arena *keep = training ? training->keep : NULL;
    struct arena *arena = lasting(worker, keep);
    struct whole_pass *pass = scratch(worker, 1, sizeof *pass);
    *pass = (struct whole_pass){.base.output = &self->decoder->output};
    if (training)
        prepare_training(pass, training);
    encode(worker, self, batch, keep, &pass->encoding);

    struct decoder_pass *decoder = &pass->decoder;
    const struct layout *layout = &decoder->layout;
    decoder->layout = layout_create(worker, arena, batch->target_lengths, batch->target->shape[0],
                                    batch->target->shape[1]);
    decoder->decoding =
        decoding_take(worker, arena, &pass->encoding.start, layout->order, layout->batch);
    decoder->decoding.seed = training ? random_mix(training->key, DRAW_ATTENTION) : 0;
    pass->base.gold = layout_gather_tokens(worker, arena, layout, batch->target);
    pass->previous = shifted(worker, arena, layout, pass->base.gold, model, batch);
    decoder->inputs = take_matrix(worker, arena, layout->rows, model->options.embedding_dim);
    embed(self->decoder->embedding, pass->previous, decoder->inputs);
    drop(worker, pass->word_dropout, decoder->inputs);
    decoder_run(worker, self->decoder, decoder, keep);

    /* In place: the readout layer keeps its own copy of what its backward pass needs. */
    pass->base.hidden = decoder->readout.hidden;
    drop(worker, pass->readout_dropout, pass->base.hidden);
    pass->base.weights = parts_of(self->decoder, decoder->states).weights;
    pass->base.rows = rows_by_sentence(worker, layout);
    return &pass->base;
}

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

void recurrent_teacher_force_backward(struct worker *worker, const attn_model *model,
                                      struct target_pass *base, struct training *training,
                                      struct matrix d_hidden, const float *log_probabilities,
                                      attn_gradients *gradients)
{
    const struct recurrent *self = recurrent_of(model);
    const struct whole_pass *pass = (const struct whole_pass *)base;
    const attn_attention *attention = self->decoder->attention;
    const struct encoding *encoding = &pass->encoding;
    struct heads d_annotations =
        zero_heads(worker, &encoding->annotations, encoding->annotations.width);
    struct keyset_gradients d_keyset = {0};
    if (attention)
        d_keyset = keyset_backward_start(worker, attention, d_annotations, d_annotations);

    drop(worker, pass->readout_dropout, d_hidden);
    struct decoder_gradients d = {
        .readout = d_hidden, .keyset = &d_keyset, .parameters = gradients};
    if (pass->decoder.reinforces)
        d.reinforce =
            reward_pairs(worker, &pass->decoder.layout, log_probabilities, &training->baseline);
    decoder_run_backward(worker, self->decoder, &pass->decoder, &d);
    drop(worker, pass->word_dropout, d.inputs);
    embed_backward(self->decoder->embedding, pass->previous, d.inputs, gradients);
    if (attention)
        keyset_backward_finish(worker, attention, &encoding->keyset, &d_keyset, gradients);
    if (!training->trains_encoder)
        return;

    struct matrix d_start = scratch_matrix(worker, d.first_state.rows, d.first_state.columns);
    attn_tensor unsorted = tensor_of_rows(d_start);
    layout_unsort(&pass->decoder.layout, &unsorted, 0, d.first_state);
    encode_backward(worker, self, encoding, d_annotations, d_start, gradients);
}
