/* The decoder's step, forward pass and backward pass, on the caller's tensors. */
#include "core/check.h"
#include "core/options.h"
#include "core/tensor.h"
#include "layers/embedding.h"
#include "layers/recurrent/decoder/state.h"
#include "layers/tape.h"

struct record {
    struct decoder_pass pass;
    const int32_t *tokens; /* NULL if the inputs were vectors. */
    uint64_t edits;        /* Of the memory. */
};

/* Tokens of the given rank, or vectors of one more; either has the state's rows first. */
static attn_status check_inputs(const attn_state *state, const attn_tensor *inputs,
                                const char *name, int rank, const attn_tensor *lengths)
{
    const attn_decoder_options *o = &state->decoder->options;
    TRY(check_tensor(inputs, name, FLOATS | INTEGERS, 0, ATTN_MAX_RANK));
    bool vectors = inputs->type == ATTN_FLOAT32;
    TRY(check_tensor(inputs, name, FLOATS | INTEGERS, rank + vectors, rank + vectors));
    REQUIRE(inputs->shape[0] == attn_state_rows(state), "%s: shape %s, but the state has %lld rows",
            name, SHAPE_OF(inputs), (long long)attn_state_rows(state));
    TRY(check_integers(lengths, "lengths", inputs->shape[0], 0, inputs->shape[1]));
    if (vectors)
        return check_width(inputs, name, o->input_dim);
    REQUIRE(o->vocabulary, "%s: tokens, but the decoder has no vocabulary and takes vectors", name);
    return check_tokens(inputs, name, lengths, o->vocabulary);
}

attn_status attn_decoder_step(attn_context *context, const attn_decoder *decoder, attn_state *state,
                              const attn_tensor *input, const attn_tensor *logits)
{
    TRY(check_state(state, decoder));
    int64_t rows = attn_state_rows(state);
    TRY(check_inputs(state, input, "input", 1, NULL));
    TRY(CHECK_OPTIONAL(logits, "logits", FLOATS, rows, decoder->options.output_dim));
    TRY(CHECK_DISJOINT(1, {.name = "logits", .tensor = logits},
                       {.name = "input", .tensor = input}));

    CALL_BEGIN(context, worker);
    struct matrix inputs = scratch_matrix(worker, rows, decoder->options.input_dim);
    if (input->type == ATTN_FLOAT32)
        rows_read(inputs, input);
    else
        embed(decoder->embedding, integers_of(worker, worker->arena, input), inputs);
    struct decoding next = decoding_take(worker, worker->arena, &state->decoding, NULL, rows);
    struct matrix output = output_rows(worker, logits);
    decoder_step(worker, decoder, &next, inputs, output);
    rows_write(logits, output);
    matrix_copy(state->decoding.state, next.state);
    state->decoding.step = next.step;
    return call_end(context);
}

attn_status attn_decoder_forward(attn_context *context, const attn_decoder *decoder,
                                 const attn_decoder_args *args)
{
    attn_decoder_args a = {0};
    TRY(OPTIONS_READ(&a, args));
    REQUIRE_FLAGS(&a, flags, 0);
    TRY(check_state(a.state, decoder));
    TRY(check_inputs(a.state, a.inputs, "inputs", 2, a.lengths));
    int64_t batch = a.inputs->shape[0];
    int64_t steps = a.inputs->shape[1];
    TRY(CHECK_SHAPE(a.logits, "logits", FLOATS, batch, steps, decoder->options.output_dim));
    REQUIRE(!a.weights || decoder->attention, "weights: the decoder has no attention");
    TRY(CHECK_OPTIONAL(a.weights, "weights", FLOATS, batch, steps,
                       attn_memory_length(a.state->memory)));
    TRY(CHECK_DISJOINT(2, FIELD(&a, logits), FIELD(&a, weights), FIELD(&a, inputs),
                       FIELD(&a, lengths)));

    CALL_BEGIN(context, worker);
    struct arena *keep = tape_start(a.tape, &decoder->table);
    struct arena *arena = lasting(worker, keep);
    struct record record = {.edits = a.state->edits};
    struct decoder_pass *pass = &record.pass;
    const struct layout *layout = &pass->layout;
    pass->layout = layout_create(worker, arena, a.lengths, batch, steps);
    pass->decoding = decoding_take(worker, arena, &a.state->decoding, layout->order, batch);
    pass->inputs = take_matrix(worker, arena, layout->rows, decoder->options.input_dim);
    if (a.inputs->type == ATTN_FLOAT32) {
        layout_gather(worker, layout, pass->inputs, a.inputs);
    } else {
        record.tokens = layout_gather_tokens(worker, arena, layout, a.inputs);
        embed(decoder->embedding, record.tokens, pass->inputs);
    }
    decoder_run(worker, decoder, pass, keep);
    struct matrix logits = scratch_matrix(worker, layout->rows, decoder->options.output_dim);
    (void)linear_forward(worker, &decoder->output, pass->readout.hidden, logits, NULL);
    layout_scatter(worker, layout, a.logits, logits);
    layout_scatter(worker, layout, a.weights, parts_of(decoder, pass->states).weights);
    tape_finish(worker, a.tape, &record, sizeof record, a.state->memory);
    return call_end(context);
}

static attn_status check_memory_gradient(const attn_memory *memory, const attn_tensor *gradient,
                                         const char *name, bool of_values)
{
    if (!gradient)
        return ATTN_OK;
    REQUIRE(memory, "%s: the decoder has no attention", name);
    REQUIRE(!of_values || !memory->shares,
            "%s: the keys served as values, so it is part of keys_gradient", name);
    attn_tensor like = shape_of_heads(
        of_values ? &memory->keyset.given_values : &memory->keyset.given_keys, memory->rank);
    return check_like(gradient, name, &like, width_of(&like));
}

static attn_status check_backward(const attn_decoder *decoder, const attn_tape *tape,
                                  const attn_decoder_backward_args *a)
{
    REQUIRE_FLAGS(a, flags, 0);
    TRY(check_tape(tape, &decoder->table, a->gradients));
    const attn_decoder_options *o = &decoder->options;
    const struct record *record = tape->record;
    const attn_memory *memory = tape->held;
    int64_t batch = record->pass.layout.batch;
    int64_t steps = record->pass.layout.padded_steps;
    if (edits_of(memory) != record->edits)
        return FAIL(ATTN_STALE, "tape: the memory changed after the forward pass");
    REQUIRE(!a->cell_gradient || o->cell == ATTN_CELL_LSTM,
            "cell_gradient: only an LSTM has a cell state");
    REQUIRE(!a->context_gradient || (!memory && o->context_dim),
            "context_gradient: the decoder has no fixed context");
    TRY(CHECK_SHAPE(a->logits_gradient, "logits_gradient", FLOATS, batch, steps, o->output_dim));
    TRY(CHECK_OPTIONAL(a->inputs_gradient, "inputs_gradient", FLOATS, batch, steps, o->input_dim));
    TRY(CHECK_OPTIONAL(a->context_gradient, "context_gradient", FLOATS, batch, o->context_dim));
    TRY(check_stack(decoder, a->hidden_gradient, "hidden_gradient", batch));
    TRY(check_stack(decoder, a->cell_gradient, "cell_gradient", batch));
    TRY(check_memory_gradient(memory, a->keys_gradient, "keys_gradient", false));
    TRY(check_memory_gradient(memory, a->values_gradient, "values_gradient", true));
    return CHECK_DISJOINT(6, FIELD(a, inputs_gradient), FIELD(a, hidden_gradient),
                          FIELD(a, cell_gradient), FIELD(a, keys_gradient),
                          FIELD(a, values_gradient), FIELD(a, context_gradient),
                          FIELD(a, logits_gradient));
}

attn_status attn_decoder_backward(attn_context *context, const attn_decoder *decoder,
                                  const attn_tape *tape, const attn_decoder_backward_args *args)
{
    REQUIRE_SET(decoder);
    attn_decoder_backward_args a = {0};
    TRY(OPTIONS_READ(&a, args));
    TRY(check_backward(decoder, tape, &a));

    CALL_BEGIN(context, worker);
    const struct record *record = tape->record;
    const struct decoder_pass *pass = &record->pass;
    const struct layout *layout = &pass->layout;
    const attn_memory *memory = tape->held;
    struct keyset_gradients d_keyset = {0};
    if (memory) {
        struct heads d_keys = gradient_heads(worker, a.keys_gradient, &memory->keyset.given_keys);
        d_keyset =
            keyset_backward_start(worker, decoder->attention, d_keys,
                                  memory->shares ? d_keys
                                                 : gradient_heads(worker, a.values_gradient,
                                                                  &memory->keyset.given_values));
    }
    struct decoder_gradients d = {
        .readout = scratch_matrix(worker, layout->rows, pass->readout.hidden.columns),
        .keyset = &d_keyset,
        .parameters = a.gradients};
    struct matrix d_logits = scratch_matrix(worker, layout->rows, decoder->options.output_dim);
    layout_gather(worker, layout, d_logits, a.logits_gradient);
    linear_backward(worker, &decoder->output, pass->readout.hidden, NO_MATRIX, d_logits, d.readout,
                    NO_MATRIX, a.gradients);
    decoder_run_backward(worker, decoder, pass, &d);
    if (record->tokens)
        embed_backward(decoder->embedding, record->tokens, d.inputs, a.gradients);
    if (memory)
        keyset_backward_finish(worker, decoder->attention, &memory->keyset, &d_keyset, a.gradients);

    struct state_parts d_first = parts_of(decoder, d.first_state);
    for (int i = 0; i < decoder->options.layers; i++) {
        layout_unsort(layout, a.hidden_gradient, i * layout->batch,
                      layer_of(decoder, &d_first, i).hidden);
        layout_unsort(layout, a.cell_gradient, i * layout->batch,
                      layer_of(decoder, &d_first, i).cell);
    }
    layout_unsort(layout, a.context_gradient, 0, d_first.context);
    layout_scatter(worker, layout, a.inputs_gradient, d.inputs);
    heads_write(a.keys_gradient, &d_keyset.given_keys);
    heads_write(a.values_gradient, &d_keyset.given_values);
    return call_end(context);
}
