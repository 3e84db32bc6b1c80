/* The Transformer's passes over a batch: the encoder's, and that over given targets which scoring
 * and training share. */
#include "core/arithmetic.h"
#include "core/tensor.h"
#include "model/transformer/transformer.h"

/* The numbers of a pass's random draws. */
enum draw {
    DRAW_SOURCE,
    DRAW_TARGET,
    DRAW_ANNOTATIONS,
    DRAW_READOUT,
    DRAW_ENCODER_RESIDUALS,
    DRAW_ENCODER_ACTIVATIONS,
    DRAW_DECODER_RESIDUALS,
    DRAW_DECODER_ACTIVATIONS
};

struct whole_pass {
    struct target_pass base;
    struct sentence_pass encoder, decoder;
};

/* One side of a checked batch, in scratch memory. */
static struct sentences sentences_of(struct worker *worker, const attn_tensor *tokens,
                                     const attn_tensor *lengths)
{
    int32_t *counts = scratch(worker, tokens->shape[0], sizeof *counts);
    for (int64_t item = 0; item < tokens->shape[0]; item++)
        counts[item] = sentence_length(tokens, lengths, item);
    struct sentences self = lay_sentences(worker, counts, tokens->shape[0]);
    int32_t *ids = scratch(worker, self.rows, sizeof *ids);
    for (int64_t item = 0; item < self.count; item++) {
        for (int32_t i = 0; i < counts[item]; i++)
            ids[self.starts[item] + i] = (int32_t)integer_in_row(tokens, item, i);
    }
    self.tokens = ids;
    return self;
}

/* The encoder's pass over a checked batch, ready to run. */
static struct sentence_pass source_pass(struct worker *worker, const struct transformer *model,
                                        const attn_batch *batch)
{
    struct sentence_pass pass = {.stack = &model->encoder};
    if (!hears(&model->model)) {
        pass.sentences = sentences_of(worker, batch->source, batch->source_lengths);
        return pass;
    }
    struct matrix samples = input_rows(worker, batch->source);
    int32_t *lengths = scratch(worker, samples.rows, sizeof *lengths);
    for (int64_t item = 0; item < samples.rows; item++)
        lengths[item] = WINDOW_STATES;
    pass.sentences = lay_sentences(worker, lengths, samples.rows);
    pass.states = scratch_lined(worker, pass.sentences.rows, pass.stack->width);
    for (int64_t item = 0; item < samples.rows; item++)
        hear(worker, &model->audio, slice_rows(samples, item, 1).data,
             sentence_length(batch->source, batch->source_lengths, item),
             sentence_rows(&pass.sentences, pass.states, item));
    return pass;
}

void transformer_encode(struct worker *worker, const attn_model *model, const attn_batch *batch,
                        const struct heads *states)
{
    struct sentence_pass pass = source_pass(worker, transformer_of(model), batch);
    run_sentences(worker, &pass);
    for (int64_t item = 0; item < pass.sentences.count; item++) {
        struct matrix rows = sentence_rows(&pass.sentences, pass.states, item);
        matrix_copy(slice_rows(head_of(states, item, 0), 0, rows.rows), rows);
    }
}

static void prepare_training(struct whole_pass *pass, const struct training *training)
{
    const attn_trainer_options *o = training->options;
    uint64_t key = training->key;
    pass->encoder.keep = training->trains_encoder ? training->keep : NULL;
    pass->encoder.pass.dropouts = (struct stack_dropouts){
        .embedding = dropout_at(o->embedding_dropout, key, DRAW_SOURCE),
        .residual = dropout_at(o->residual_dropout, key, DRAW_ENCODER_RESIDUALS),
        .activation = dropout_at(o->activation_dropout, key, DRAW_ENCODER_ACTIVATIONS),
        .output = dropout_at(o->annotation_dropout, key, DRAW_ANNOTATIONS),
    };
    pass->decoder.keep = training->keep;
    pass->decoder.pass.dropouts = (struct stack_dropouts){
        .embedding = dropout_at(o->embedding_dropout, key, DRAW_TARGET),
        .residual = dropout_at(o->residual_dropout, key, DRAW_DECODER_RESIDUALS),
        .activation = dropout_at(o->activation_dropout, key, DRAW_DECODER_ACTIVATIONS),
        .output = dropout_at(o->readout_dropout, key, DRAW_READOUT),
    };
}

struct target_pass *transformer_teacher_force(struct worker *worker, const attn_model *model,
                                              const attn_batch *batch,
                                              const struct training *training)
{
    const struct transformer *self = transformer_of(model);
    struct sentences targets = sentences_of(worker, batch->target, batch->target_lengths);
    const int32_t *gold = targets.tokens;
    int32_t *previous = scratch(worker, targets.rows, sizeof *previous);
    int64_t *rows = scratch(worker, targets.rows, sizeof *rows);
    for (int64_t item = 0, row = 0; item < targets.count; item++) {
        for (; row < targets.starts[item + 1]; row++) {
            previous[row] = targets.positions[row] ? gold[row - 1] : start_of(model, batch, item);
            rows[row] = row;
        }
    }
    targets.tokens = previous; /* Each position reads the token before its own. */

    struct whole_pass *pass = scratch(worker, 1, sizeof *pass);
    *pass = (struct whole_pass){
        .encoder = source_pass(worker, self, batch),
        .decoder = {.stack = &self->decoder, .sentences = targets, .source = &pass->encoder}};
    if (training)
        prepare_training(pass, training);
    else if (!hears(model))
        pass->decoder.weights =
            scratch_matrix(worker, targets.rows, pass->encoder.sentences.longest);
    run_sentences(worker, &pass->encoder);
    run_sentences(worker, &pass->decoder);
    matrix_scale(pass->decoder.states, self->output_scale);
    pass->base = (struct target_pass){pass->decoder.states, pass->decoder.weights, &self->output,
                                      gold, rows};
    return &pass->base;
}

void transformer_teacher_force_backward(struct worker *worker, const attn_model *model,
                                        struct target_pass *base, struct training *training,
                                        struct matrix d_hidden, const float *log_probabilities,
                                        attn_gradients *gradients)
{
    struct whole_pass *pass = (struct whole_pass *)base;
    (void)log_probabilities;
    matrix_scale(d_hidden, transformer_of(model)->output_scale);
    struct matrix d_source = run_sentences_backward(worker, &pass->decoder, d_hidden, gradients);
    if (training->trains_encoder)
        (void)run_sentences_backward(worker, &pass->encoder, d_source, gradients);
}
