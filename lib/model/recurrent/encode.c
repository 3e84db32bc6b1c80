/* From source tokens to the decoder's memory and first state. */
#include "kernels/kernels.h"
#include "layers/embedding.h"
#include "layers/tape.h"
#include "model/recurrent/recurrent.h"

/* What the first state is made of is linear in the encoder's results. So one function describes
 * it, and the backward pass is that function run on gradients with each flow reversed. */
struct flows {
    const struct recurrent *model;
    const struct layout *layout;
    bool reversed;
    struct cell_state last; /* The encoder's, in sorted order. */
    struct heads annotations;
    struct matrix summary; /* The bridge's input. */
    struct state_parts start;
};

static void flow(const struct flows *f, float *to, float *from, float factor, int64_t width)
{
    kernels->add_scaled(f->reversed ? from : to, f->reversed ? to : from, factor, width);
}

/* Joins directions of a layer's last state, from `direction` on, as many as `to` has room for. */
static void flow_last(const struct flows *f, struct matrix to, struct matrix last, int layer,
                      int direction)
{
    int64_t batch = f->layout->batch;
    int64_t first = ((int64_t)layer * f->model->encoder->directions + direction) * batch;
    for (int64_t column = 0; column < to.columns; column += last.columns, first += batch) {
        for (int64_t i = 0; i < batch; i++)
            flow(f, row_of(to, f->layout->order[i]) + column, row_of(last, first + i), 1,
                 last.columns);
    }
}

static void flow_all(const struct flows *f)
{
    const attn_model_options *o = &f->model->model.options;
    int top = o->encoder_layers - 1;
    if (o->score == ATTN_SCORE_NONE)
        flow_last(f, f->start.context, f->last.hidden, top, 0);
    if (o->first_state == ATTN_FIRST_BRIDGE)
        flow_last(f, f->summary, f->last.hidden, top, f->model->encoder->directions - 1);
    for (int i = 0; o->first_state == ATTN_FIRST_LAST && i < o->decoder_layers; i++) {
        /* The stacks line up at their tops. */
        int layer = o->encoder_layers - o->decoder_layers + i;
        struct cell_state state = layer_of(f->model->decoder, &f->start, i);
        flow_last(f, state.hidden, f->last.hidden, layer > 0 ? layer : 0, 0);
        flow_last(f, state.cell, f->last.cell, layer > 0 ? layer : 0, 0);
    }
    for (int64_t item = 0; o->first_state == ATTN_FIRST_MEAN && item < f->layout->batch; item++) {
        int32_t length = f->layout->lengths[item];
        for (int32_t j = 0; j < length; j++)
            flow(f, row_of(f->summary, item), row_of(head_of(&f->annotations, item, 0), j),
                 1.0F / (float)length, f->summary.columns);
    }
}

static void start_decoder(struct worker *worker, const struct recurrent *model,
                          const attn_batch *batch, struct arena *keep, struct encoding *e)
{
    const struct layout *layout = &e->pass.layout;
    struct arena *arena = lasting(worker, keep);
    int64_t width = state_width(model->decoder, layout->steps);
    e->start = decoding_in(take(worker, arena, decoding_size(layout->batch, width), 1),
                           layout->batch, width);
    e->start.keyset = model->decoder->attention ? &e->keyset : NULL;
    for (int64_t i = 0; i < layout->batch; i++) {
        e->start.items[i] = (int32_t)i;
        e->start.streams[i] = stream_of(batch->source, i, layout->lengths[i]);
    }
    e->summary = take_matrix(worker, arena, layout->batch,
                             model->bridge.weight ? linear_input_dim(&model->bridge) : 0);
    matrix_clear(e->summary);
    matrix_clear(e->start.state);
    struct flows flows = {model,
                          layout,
                          false,
                          e->pass.state,
                          e->annotations,
                          e->summary,
                          parts_of(model->decoder, e->start.state)};
    flow_all(&flows);
    if (model->bridge.weight)
        e->bridge_kept =
            linear_forward(worker, &model->bridge, e->summary, flows.start.hidden, keep);
}

void encode(struct worker *worker, const struct recurrent *model, const attn_batch *batch,
            struct arena *keep, struct encoding *encoding)
{
    struct arena *arena = lasting(worker, keep);
    struct layout *layout = &encoding->pass.layout;
    *layout = layout_create(worker, arena, batch->source_lengths, batch->source->shape[0],
                            batch->source->shape[1]);
    encoding->tokens = layout_gather_tokens(worker, arena, layout, batch->source);
    layout->padded_steps = layout->steps; /* From here on, only as much padding as is needed. */

    struct matrix words =
        take_matrix(worker, arena, layout->rows, model->model.options.embedding_dim);
    embed(model->source_embedding, encoding->tokens, words);
    drop(worker, encoding->word_dropout, words);
    encoding->pass.state = encoder_zero_state(worker, arena, model->encoder, layout->batch);
    struct matrix outputs = encoder_run(worker, model->encoder, &encoding->pass, words, keep);
    drop(worker, encoding->annotation_dropout, outputs);

    struct heads shape = {.batch = layout->batch, .heads = 1, .length = layout->steps};
    encoding->annotations = take_heads(worker, arena, &shape, outputs.columns);
    attn_tensor padded = tensor_of_heads(&encoding->annotations);
    layout_scatter(worker, layout, &padded, outputs);
    if (model->decoder->attention)
        encoding->keyset =
            keyset_create(worker, arena, model->decoder->attention, encoding->annotations,
                          encoding->annotations, layout->lengths);
    start_decoder(worker, model, batch, keep, encoding);
}

void recurrent_encode(struct worker *worker, const attn_model *model, const attn_batch *batch,
                      const struct heads *states)
{
    struct encoding encoding = {0};
    encode(worker, recurrent_of(model), batch, NULL, &encoding);
    for (int64_t item = 0; item < states->batch; item++)
        matrix_copy(slice_rows(head_of(states, item, 0), 0, encoding.pass.layout.lengths[item]),
                    head_of(&encoding.annotations, item, 0));
}

void encode_backward(struct worker *worker, const struct recurrent *model,
                     const struct encoding *encoding, struct heads d_annotations,
                     struct matrix d_start, attn_gradients *gradients)
{
    const struct layout *layout = &encoding->pass.layout;
    struct flows d = {
        .model = model,
        .layout = layout,
        .reversed = true,
        .last = encoder_zero_state(worker, worker->arena, model->encoder, layout->batch),
        .annotations = d_annotations,
        .summary = scratch_matrix(worker, layout->batch, encoding->summary.columns),
        .start = parts_of(model->decoder, d_start),
    };
    if (model->bridge.weight)
        linear_backward(worker, &model->bridge, encoding->summary, encoding->bridge_kept,
                        d.start.hidden, d.summary, NO_MATRIX, gradients);
    flow_all(&d);

    struct matrix d_outputs = scratch_matrix(worker, layout->rows, d_annotations.width);
    attn_tensor padded = tensor_of_heads(&d_annotations);
    layout_gather(worker, layout, d_outputs, &padded);
    drop(worker, encoding->annotation_dropout, d_outputs);
    struct matrix d_words =
        encoder_run_backward(worker, model->encoder, &encoding->pass, d_outputs, d.last, gradients);
    drop(worker, encoding->word_dropout, d_words);
    embed_backward(model->source_embedding, encoding->tokens, d_words, gradients);
}
