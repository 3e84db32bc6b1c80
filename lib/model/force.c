/* The model's pass over given targets, which scoring and training share. */
#include "core/check.h"
#include "core/options.h"
#include "core/random.h"
#include "layers/embedding.h"
#include "layers/tape.h"
#include "model/pass.h"

static attn_status check_side(const attn_tensor *tokens, const char *name,
                              const attn_tensor *lengths, const char *lengths_name,
                              int64_t vocabulary)
{
    TRY(check_tensor(tokens, name, INTEGERS, 2, 2));
    TRY(check_integers(lengths, lengths_name, tokens->shape[0], 0, tokens->shape[1]));
    return check_tokens(tokens, name, lengths, vocabulary);
}

attn_status check_batch(const attn_model *model, const attn_batch *batch, bool with_targets,
                        attn_batch *known)
{
    REQUIRE_SET(model);
    *known = (attn_batch){0};
    TRY(OPTIONS_READ(known, batch));
    REQUIRE_FLAGS(known, flags, 0);
    TRY(check_side(known->source, "source", known->source_lengths, "source_lengths",
                   model->options.source_vocabulary));
    if (!with_targets)
        return ATTN_OK;
    TRY(check_side(known->target, "target", known->target_lengths, "target_lengths",
                   model->options.target_vocabulary));
    REQUIRE(known->target->shape[0] == known->source->shape[0],
            "target: %lld sentences, but the source has %lld", (long long)known->target->shape[0],
            (long long)known->source->shape[0]);
    return ATTN_OK;
}

/* Each step reads the token before its own. */
static const int32_t *shifted(struct worker *worker, struct arena *arena,
                              const struct layout *layout, const int32_t *gold, int32_t start_id)
{
    int32_t *previous = take(worker, arena, layout->rows, sizeof *previous);
    for (int64_t step = 0; step < layout->steps; step++) {
        for (int64_t i = 0; i < running_at(layout, step); i++)
            previous[layout->starts[step] + i] =
                step ? gold[layout->starts[step - 1] + i] : start_id;
    }
    return previous;
}

void force(struct worker *worker, const attn_model *model, const attn_batch *batch,
           const struct training *training, struct forced_pass *pass)
{
    struct arena *arena = lasting(worker, training->keep);
    struct decoder_pass *decoder = &pass->decoder;
    const struct layout *layout = &decoder->layout;
    encode(worker, model, batch, training, &pass->encoding);

    decoder->layout = layout_create(worker, arena, batch->target_lengths, batch->target->shape[0],
                                    batch->target->shape[1]);
    decoder->decoding =
        decoding_take(worker, arena, &pass->encoding.start, layout->order, layout->batch);
    decoder->decoding.seed = training->keep ? random_mix(training->key, DRAW_ATTENTION) : 0;
    decoder->reinforces = training->reinforces;
    pass->gold = layout_gather_tokens(worker, arena, layout, batch->target);
    pass->previous = shifted(worker, arena, layout, pass->gold, model->options.start_id);
    decoder->inputs = take_matrix(worker, arena, layout->rows, model->options.embedding_dim);
    embed(model->decoder->embedding, pass->previous, decoder->inputs);
    drop(worker, decoder->inputs, training->embedding_dropout, training->key, DRAW_TARGET);
    decoder_run(worker, model->decoder, decoder, training->keep);

    /* In place: the readout layer keeps its own copy of what its backward pass needs. */
    pass->hidden = decoder->readout.hidden;
    drop(worker, pass->hidden, training->readout_dropout, training->key, DRAW_READOUT);
}

void force_backward(struct worker *worker, const attn_model *model, const struct forced_pass *pass,
                    const struct training *training, struct matrix d_hidden,
                    struct reinforce reinforce, attn_gradients *gradients)
{
    const attn_attention *attention = model->decoder->attention;
    const struct encoding *encoding = &pass->encoding;
    struct heads d_annotations =
        zero_heads(worker, &encoding->annotations, encoding->annotations.width);
    struct keyset_gradients d_keyset = {0};
    if (attention)
        d_keyset = keyset_backward_start(worker, attention, d_annotations, d_annotations);

    drop(worker, d_hidden, training->readout_dropout, training->key, DRAW_READOUT);
    struct decoder_gradients d = {
        .readout = d_hidden, .keyset = &d_keyset, .reinforce = reinforce, .parameters = gradients};
    decoder_run_backward(worker, model->decoder, &pass->decoder, &d);
    drop(worker, d.inputs, training->embedding_dropout, training->key, DRAW_TARGET);
    embed_backward(model->decoder->embedding, pass->previous, d.inputs, gradients);
    if (attention)
        keyset_backward_finish(worker, attention, &encoding->keyset, &d_keyset, gradients);

    struct matrix d_start = scratch_matrix(worker, d.first_state.rows, d.first_state.columns);
    attn_tensor unsorted = tensor_of_rows(d_start);
    layout_unsort(&pass->decoder.layout, &unsorted, 0, d.first_state);
    encode_backward(worker, model, encoding, training, d_annotations, d_start, gradients);
}
