/* A search over a decoder and a state that the caller made. */
#include "search/search.h"

#include "core/tensor.h"
#include "layers/embedding.h"
#include "layers/recurrent/decoder/state.h"

static attn_search *create(struct worker *worker, const attn_decoder *decoder,
                           const struct decoding *start, attn_search_options options)
{
    int64_t items = start->state.rows;
    int32_t *counts = scratch(worker, items, sizeof *counts);
    for (int64_t i = 0; i < items; i++)
        counts[i] = start->keyset ? start->keyset->lengths[start->items[i]] : 0;
    attn_tensor lengths = tensor_packed(ATTN_INT32, counts, 1, &items);
    attn_tensor streams = tensor_packed(ATTN_INT64, start->streams, 1, &items);
    options.source_lengths = options.source_lengths ? options.source_lengths : &lengths;
    options.streams = options.streams ? options.streams : &streams;
    attn_search *search = NULL;
    ensure(worker,
           attn_search_create(&options, (int32_t)items, decoder->options.output_dim, &search));
    return call_own(worker, search);
}

/* The caller's code runs in its own floating-point mode. */
static void report(struct worker *worker, attn_search *search)
{
    attn_status status = ATTN_OK;
    float_mode_restore(worker->context->float_mode);
    for (int32_t item = 0; status == ATTN_OK && item < search->item_count; item++) {
        if (search->beams[item].steps == search->steps)
            status = beam_report(&search->beams[item], item);
    }
    (void)float_mode_enter();
    ensure(worker, status);
}

static void run(struct worker *worker, const attn_decoder *decoder, struct decoding decoding,
                attn_search *search)
{
    int64_t most_rows = decoding.state.rows * search->policy.options.beam;
    int64_t size = decoding_size(most_rows, decoding.state.columns);
    /* Rows move from one block to the other as the beams are reordered. */
    void *blocks[] = {scratch(worker, size, 1), scratch(worker, size, 1)};
    size_t mark = scratch_mark(worker);
    while (search->rows > 0) {
        struct matrix inputs = scratch_matrix(worker, search->rows, decoder->options.input_dim);
        struct matrix logits = scratch_lined(worker, search->rows, decoder->options.output_dim);
        decoding =
            decoding_select(blocks[search->steps % 2], &decoding, search->parents, search->rows);
        embed(decoder->embedding, search->tokens, inputs);
        decoder_step(worker, decoder, &decoding, inputs, logits);
        search_advance(worker, search, logits, true, parts_of(decoder, decoding.state).weights,
                       NO_MATRIX);
        if (search->policy.options.progress)
            report(worker, search);
        scratch_rewind(worker, mark);
    }
}

attn_status attn_decoder_search(attn_context *context, const attn_decoder *decoder,
                                const attn_state *state, const attn_search_options *options,
                                attn_hypotheses **hypotheses)
{
    REQUIRE_SET(hypotheses);
    attn_search_options known;
    TRY(check_state(state, decoder));
    TRY(search_options_read(&known, options));
    search_options_complete(&known);
    const attn_decoder_options *o = &decoder->options;
    REQUIRE(o->vocabulary >= o->output_dim,
            "decoder: takes %d tokens, so it cannot be fed all %d that it gives", o->vocabulary,
            o->output_dim);
    TRY(check_fed_search(&known, o->vocabulary, decoder->attention != NULL));

    CALL_BEGIN(context, worker);
    attn_search *search = create(worker, decoder, &state->decoding, known);
    run(worker, decoder, state->decoding, search);
    ensure(worker, attn_search_finish(search, hypotheses));
    return call_end(context);
}
