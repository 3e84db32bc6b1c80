/* The decoder, driven by a search. */
#include "core/tensor.h"
#include "layers/embedding.h"
#include "layers/recurrent/decoder/state.h"
#include "model/recurrent/recurrent.h"
#include "search/stepper.h"

static attn_status check_search(const attn_decoder *decoder, const attn_search_options *options)
{
    const attn_decoder_options *o = &decoder->options;
    REQUIRE(o->vocabulary >= o->output_dim,
            "decoder: takes %d tokens, so it cannot be fed all %d that it gives", o->vocabulary,
            o->output_dim);
    REQUIRE(decoder->attention || options->coverage_penalty == 0,
            "coverage_penalty: needs attention weights, and the decoder has none");
    return ATTN_OK;
}

struct decoder_stepper {
    struct stepper stepper;
    const attn_decoder *decoder;
    struct decoding decoding;
    void *blocks[2]; /* Rows move from one to the other as the beams are reordered. */
};

static struct matrix step(struct worker *worker, struct stepper *stepper, struct live_rows rows,
                          struct matrix logits)
{
    struct decoder_stepper *self = (struct decoder_stepper *)stepper;
    size_t mark = scratch_mark(worker);
    struct matrix inputs = scratch_matrix(worker, rows.count, self->decoder->options.input_dim);
    self->decoding = decoding_select(self->blocks[self->decoding.step % 2], &self->decoding,
                                     rows.parents, rows.count);
    embed(self->decoder->embedding, rows.tokens, inputs);
    decoder_step(worker, self->decoder, &self->decoding, inputs, logits);
    scratch_rewind(worker, mark);
    return parts_of(self->decoder, self->decoding.state).weights;
}

static struct stepper *start_decoding(struct worker *worker, const attn_decoder *decoder,
                                      const struct decoding *start, const int32_t *source_lengths,
                                      int32_t beam)
{
    int64_t size = decoding_size(start->state.rows * beam, start->state.columns);
    struct decoder_stepper *self = scratch(worker, 1, sizeof *self);
    *self = (struct decoder_stepper){
        .stepper = {.step = step,
                    .items = (int32_t)start->state.rows,
                    .vocabulary = decoder->options.output_dim,
                    .source_lengths = source_lengths,
                    .streams = start->streams},
        .decoder = decoder,
        .decoding = *start,
        .blocks = {scratch(worker, size, 1), scratch(worker, size, 1)},
    };
    return &self->stepper;
}

attn_status attn_decoder_search(attn_context *context, const attn_decoder *decoder,
                                const attn_state *state, const attn_search_options *options,
                                attn_hypotheses **hypotheses)
{
    REQUIRE_SET(hypotheses);
    attn_search_options known;
    TRY(check_state(state, decoder));
    TRY(search_options_read(&known, options));
    TRY(check_search(decoder, &known));
    TRY(check_stepper_options(&known, state->decoding.state.rows, decoder->options.vocabulary));

    CALL_BEGIN(context, worker);
    const struct decoding *start = &state->decoding;
    int32_t *lengths = scratch(worker, start->state.rows, sizeof *lengths);
    for (int64_t i = 0; i < start->state.rows; i++)
        lengths[i] = start->keyset ? start->keyset->lengths[start->items[i]] : 0;
    *hypotheses =
        search_run(worker, start_decoding(worker, decoder, start, lengths, known.beam), known);
    return call_end(context);
}

struct stepper *recurrent_start(struct worker *worker, const attn_model *model,
                                const attn_batch *batch, const attn_search_options *options)
{
    const attn_decoder *decoder = recurrent_of(model)->decoder;
    ensure(worker, check_search(decoder, options));
    struct encoding *encoding = scratch(worker, 1, sizeof *encoding);
    *encoding = (struct encoding){0};
    encode(worker, recurrent_of(model), batch, NULL, encoding);
    struct decoding *start = &encoding->start;
    /* A translation has about as many steps as its source has values. Summing very many folded
     * values would cost more than it saves, and the choice must not show in deterministic results.
     */
    if (options->beam > 1 && decoder_can_fold(decoder) && !is_deterministic(worker) &&
        encoding->keyset.values.length <= encoding->keyset.values.width / 2) {
        encoding->keyset = decoder_fold(worker, decoder, &encoding->keyset);
        start->is_folded = true;
    }
    start->seed = options->seed;
    for (int64_t i = 0; options->streams && i < start->state.rows; i++)
        start->streams[i] = integer_at(options->streams, i);
    return start_decoding(worker, decoder, start, encoding->pass.layout.lengths, options->beam);
}
