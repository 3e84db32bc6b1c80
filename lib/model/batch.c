/* The caller's sentences. */
#include "core/check.h"
#include "core/options.h"
#include "core/random.h"
#include "core/tensor.h"
#include "model/model.h"

static attn_status check_side(const attn_tensor *tokens, const char *name,
                              const attn_tensor *lengths, const char *lengths_name,
                              int64_t vocabulary, int32_t positions)
{
    TRY(check_tensor(tokens, name, INTEGERS, 2, 2));
    TRY(check_integers(lengths, lengths_name, tokens->shape[0], 0, tokens->shape[1]));
    for (int64_t item = 0; positions && item < tokens->shape[0]; item++)
        REQUIRE(sentence_length(tokens, lengths, item) <= positions,
                "%s: sentence %lld has %d tokens, but the model has %d positions; split it", name,
                (long long)item, sentence_length(tokens, lengths, item), positions);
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
                   model->options.source_vocabulary, model->options.max_positions));
    if (!with_targets)
        return ATTN_OK;
    TRY(check_side(known->target, "target", known->target_lengths, "target_lengths",
                   model->options.target_vocabulary, model->options.max_positions));
    REQUIRE(known->target->shape[0] == known->source->shape[0],
            "target: %lld sentences, but the source has %lld", (long long)known->target->shape[0],
            (long long)known->source->shape[0]);
    return ATTN_OK;
}

int32_t sentence_length(const attn_tensor *tokens, const attn_tensor *lengths, int64_t item)
{
    return (int32_t)(lengths ? integer_at(lengths, item) : tokens->shape[1]);
}

int64_t stream_of(const attn_batch *batch, int64_t item)
{
    uint64_t hash = 0;
    for (int64_t i = 0; i < sentence_length(batch->source, batch->source_lengths, item); i++)
        hash = random_mix(hash, (uint64_t)integer_in_row(batch->source, item, i));
    return (int64_t)(hash >> 1);
}
