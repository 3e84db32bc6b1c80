/* The caller's sentences. */
#include "core/check.h"
#include "core/options.h"
#include "core/random.h"
#include "core/tensor.h"
#include "layers/audio/front_end.h"
#include "model/model.h"

static attn_status check_sentences(const attn_tensor *tokens, const char *name,
                                   const attn_tensor *lengths, int64_t vocabulary,
                                   int32_t positions)
{
    for (int64_t item = 0; positions && item < rows_of(tokens); item++)
        REQUIRE(sentence_length(tokens, lengths, item) <= positions,
                "%s: sentence %lld has %d tokens, but the model has %d positions; split it, or "
                "truncate it (--truncate, truncate=True)",
                name, (long long)item, sentence_length(tokens, lengths, item), positions);
    return check_tokens(tokens, name, lengths, vocabulary);
}

attn_status check_sources(const attn_model *model, const attn_tensor *sources,
                          const attn_tensor *lengths, int rank)
{
    REQUIRE(
        !hears(model) || !sources || sources->type == ATTN_FLOAT32,
        "source: a speech model takes float32 samples, not text or token ids; transcribe with it");
    TRY(check_tensor(sources, "source", hears(model) ? FLOATS : INTEGERS, rank, rank));
    TRY(check_integers(lengths, "source_lengths", sources->shape[0], 0, width_of(sources)));
    if (!hears(model))
        return check_sentences(sources, "source", lengths, model->options.source_vocabulary,
                               model->options.max_positions);
    for (int64_t item = 0; item < rows_of(sources); item++)
        REQUIRE(sentence_length(sources, lengths, item) <= WINDOW_SAMPLES,
                "source: %d samples, but the model hears at most %d, or 30 s, at a time",
                sentence_length(sources, lengths, item), WINDOW_SAMPLES);
    return check_samples(sources, "source", lengths);
}

attn_status check_decodes(const attn_model *model)
{
    if (model->options.decoder_layers == 0)
        return FAIL(ATTN_UNSUPPORTED, "the model is an encoder alone, so it can only encode");
    return ATTN_OK;
}

attn_status check_batch(const attn_model *model, const attn_batch *batch, bool with_targets,
                        attn_batch *known)
{
    REQUIRE_SET(model);
    *known = (attn_batch){0};
    TRY(OPTIONS_READ(known, batch));
    REQUIRE_FLAGS(known, flags, 0);
    TRY(check_sources(model, known->source, known->source_lengths, 2));
    if (!with_targets)
        return ATTN_OK;
    TRY(check_decodes(model));
    TRY(check_tensor(known->target, "target", INTEGERS, 2, 2));
    TRY(check_integers(known->target_lengths, "target_lengths", known->target->shape[0], 0,
                       known->target->shape[1]));
    TRY(check_sentences(known->target, "target", known->target_lengths,
                        model->options.target_vocabulary, model->options.max_positions));
    REQUIRE(known->target->shape[0] == known->source->shape[0],
            "target: %lld sentences, but the source has %lld", (long long)known->target->shape[0],
            (long long)known->source->shape[0]);
    return check_integers(known->starts, "starts", known->target->shape[0], 0,
                          model->options.target_vocabulary - 1);
}

int32_t start_of(const attn_model *model, const attn_batch *batch, int64_t item)
{
    return batch->starts ? (int32_t)integer_at(batch->starts, item) : model->options.start_id;
}

int32_t sentence_length(const attn_tensor *tokens, const attn_tensor *lengths, int64_t item)
{
    return (int32_t)(lengths ? integer_at(lengths, item) : width_of(tokens));
}

int64_t stream_of(const attn_tensor *tokens, int64_t row, int64_t length)
{
    uint64_t hash = 0;
    for (int64_t i = 0; i < length; i++)
        hash = random_mix(hash, (uint64_t)integer_in_row(tokens, row, i));
    return (int64_t)(hash >> 1);
}
