/* The encoder's states, for embeddings. */
#include "core/check.h"
#include "layers/audio/front_end.h"
#include "model/model.h"

static int64_t state_dim(const attn_model_options *o)
{
    if (o->architecture == ATTN_ARCHITECTURE_TRANSFORMER)
        return o->embedding_dim;
    return (o->flags & ATTN_MODEL_UNIDIRECTIONAL ? 1 : 2) * (int64_t)o->encoder_dim;
}

attn_status attn_model_encode(attn_context *context, const attn_model *model,
                              const attn_batch *batch, const attn_tensor *states)
{
    attn_batch sources;
    TRY(check_batch(model, batch, false, &sources));
    REQUIRE(!is_ensemble(model), "model: an ensemble has no one encoder; encode with a member");
    TRY(CHECK_SHAPE(states, "states", FLOATS, sources.source->shape[0],
                    hears(model) ? WINDOW_STATES : sources.source->shape[1],
                    state_dim(&model->options)));
    TRY(CHECK_DISJOINT(1, {.name = "states", .tensor = states}, FIELD(&sources, source),
                       FIELD(&sources, source_lengths)));

    CALL_BEGIN(context, worker);
    struct heads output = output_heads(worker, states);
    heads_clear(worker, &output);
    model->architecture->encode(worker, model, &sources, &output);
    heads_write(states, &output);
    return call_end(context);
}
