/* The decoder, driven by a search. */
#include "core/check.h"
#include "core/options.h"
#include "core/tensor.h"
#include "layers/decoder/state.h"
#include "layers/embedding.h"
#include "model/pass.h"
#include "search/search.h"

static attn_status check_search(const attn_decoder *decoder, const attn_search_options *options)
{
    const attn_decoder_options *o = &decoder->options;
    REQUIRE(o->vocabulary >= o->output_dim,
            "decoder: takes %d tokens, so it cannot be fed all %d that it gives", o->vocabulary,
            o->output_dim);
    REQUIRE_RANGE(options, start_id, 0, o->vocabulary - 1);
    REQUIRE(options->attachment_dim == 0,
            "attachment_dim: only a search that the caller drives has attachments");
    REQUIRE(decoder->attention || options->coverage_penalty == 0,
            "coverage_penalty: needs attention weights, and the decoder has none");
    return ATTN_OK;
}

static attn_search *create_search(struct worker *worker, const attn_decoder *decoder, int64_t items,
                                  const int32_t *source_lengths, const int64_t *streams,
                                  attn_search_options options)
{
    attn_tensor lengths_view = tensor_packed(ATTN_INT32, source_lengths, 1, &items);
    attn_tensor streams_view = tensor_packed(ATTN_INT64, streams, 1, &items);
    options.source_lengths = options.source_lengths ? options.source_lengths : &lengths_view;
    options.streams = options.streams ? options.streams : &streams_view;
    attn_search *search = NULL;
    ensure(worker,
           attn_search_create(&options, (int32_t)items, decoder->options.output_dim, &search));
    return call_own(worker, search);
}

static attn_hypotheses *run_search(struct worker *worker, const attn_decoder *decoder,
                                   attn_search *search, struct decoding decoding, int32_t beam)
{
    /* Rows move between two blocks as the beams are reordered. */
    int64_t size = decoding_size(decoding.state.rows * beam, decoding.state.columns);
    void *blocks[2] = {scratch(worker, size, 1), scratch(worker, size, 1)};
    for (int64_t rows, turn = 0; (rows = attn_search_rows(search)) > 0; turn = 1 - turn) {
        size_t mark = scratch_mark(worker);
        struct matrix inputs = scratch_matrix(worker, rows, decoder->options.input_dim);
        struct matrix logits = scratch_lined(worker, rows, decoder->options.output_dim);
        decoding = decoding_select(blocks[turn], &decoding, attn_search_parents(search), rows);
        embed(decoder->embedding, attn_search_tokens(search), inputs);
        decoder_step(worker, decoder, &decoding, inputs, logits);
        search_advance(worker, search, logits, true, parts_of(decoder, decoding.state).weights,
                       NO_MATRIX);
        scratch_rewind(worker, mark);
    }
    attn_hypotheses *hypotheses = NULL;
    ensure(worker, attn_search_finish(search, &hypotheses));
    return hypotheses;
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

    CALL_BEGIN(context, worker);
    const struct decoding *start = &state->decoding;
    int32_t *lengths = scratch(worker, start->state.rows, sizeof *lengths);
    for (int64_t i = 0; i < start->state.rows; i++)
        lengths[i] = start->keyset ? start->keyset->lengths[start->items[i]] : 0;
    *hypotheses = run_search(
        worker, decoder,
        create_search(worker, decoder, start->state.rows, lengths, start->streams, known), *start,
        known.beam);
    return call_end(context);
}

attn_status attn_model_translate(attn_context *context, const attn_model *model,
                                 const attn_batch *batch, const attn_search_options *options,
                                 attn_hypotheses **hypotheses)
{
    REQUIRE_SET(hypotheses);
    attn_batch sources;
    attn_search_options known;
    TRY(check_batch(model, batch, false, &sources));
    TRY(search_options_read(&known, options));
    known.start_id = known.start_id == -1 ? model->options.start_id : known.start_id;
    known.end_id = known.end_id == -1 ? model->options.end_id : known.end_id;
    TRY(check_search(model->decoder, &known));

    CALL_BEGIN(context, worker);
    struct encoding encoding = {0};
    encode(worker, model, &sources, &(struct training){0}, &encoding);
    struct decoding *start = &encoding.start;
    attn_search *search = create_search(worker, model->decoder, start->state.rows,
                                        encoding.pass.layout.lengths, start->streams, known);
    /* A translation has about as many steps as its source has values. Summing very many folded
     * values would cost more than it saves, and the choice must not show in deterministic results.
     */
    if (known.beam > 1 && decoder_can_fold(model->decoder) && !is_deterministic(worker) &&
        encoding.keyset.values.length <= encoding.keyset.values.width / 2) {
        encoding.keyset = decoder_fold(worker, model->decoder, &encoding.keyset);
        start->is_folded = true;
    }
    start->seed = known.seed;
    for (int64_t i = 0; known.streams && i < start->state.rows; i++)
        start->streams[i] = integer_at(known.streams, i);
    *hypotheses = run_search(worker, model->decoder, search, *start, known.beam);
    return call_end(context);
}
