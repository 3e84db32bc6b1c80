/* The engine's calls on its context: encoding sources, and stepping their hypotheses. */
#include "engine/engine.h"

enum {
    FORCED_TOGETHER = 256 /* Tokens in one step, each of which has a row of logits. */
};

struct call {
    attn_engine *engine;
    struct request *work;
    int32_t count;
    bool is_dropped;
};

/* Requests end on time however long the call that they are in, or are waiting for. */
static int32_t watch(void *user)
{
    struct call *call = user;
    end_stopped(call->engine);
    const struct request *request = call->work;
    while (request && !request->ticket)
        request = request->next_in_work;
    call->is_dropped = request == NULL;
    return call->is_dropped;
}

typedef void call_function(struct worker *worker, const struct call *call);

static attn_status run_watched(attn_context *context, call_function *run, struct call *call)
{
    CALL_BEGIN(context, worker);
    context->stop.inner =
        (struct watcher){.asks = watch, .user = call, .next_time = context->stop.inner.next_time};
    run(worker, call);
    return call_end(context);
}

static attn_status run_call(attn_engine *self, call_function *run, struct request *work)
{
    struct call call = {.engine = self, .work = work};
    for (; work; work = work->next_in_work)
        call.count++;
    attn_status status = run_watched(self->context, run, &call);
    return call.is_dropped ? ATTN_OK : status;
}

static void encode(struct worker *worker, const struct call *call)
{
    const attn_model *model = call->engine->model;
    struct track **tracks = scratch(worker, call->count, sizeof(struct track *));
    const bool is_alone = is_long(call->work);
    int32_t count = 0;
    for (const struct request *request = call->work; request; request = request->next_in_work)
        tracks[count++] = request->track;
    stepper_of(model)->encode(worker, model, tracks, count, is_alone);
}

attn_status encode_sources(attn_engine *self, struct request *work)
{
    return run_call(self, encode, work);
}

/* Each token of a span but the first is the one that was forced before it. */
static struct feed feed_of(struct worker *worker, const attn_model *model, struct request *request,
                           int32_t span)
{
    const struct beam *beam = &request->beam;
    /* The beam changes its arrays before the track commits. */
    int32_t *parents = scratch(worker, 2L * beam->rows + span - 1, sizeof *parents);
    int32_t *tokens = parents + beam->rows;
    memcpy(parents, beam->parents, (size_t)beam->rows * sizeof *parents);
    memcpy(tokens, beam->tokens, (size_t)beam->rows * sizeof *tokens);
    for (int32_t i = 1; i < span; i++)
        tokens[i] = beam->forced.ids[beam->length + i - 1];
    struct feed feed = {request->track, {beam->rows, span, parents, tokens}, NO_MATRIX};
    if (wants_weights(&request->policy) && attends(model))
        feed.weights = scratch_matrix(worker, tokens_in(&feed), request->source.weights_width);
    return feed;
}

static void step(struct worker *worker, const struct call *call)
{
    const attn_model *model = call->engine->model;
    struct feed *feeds = scratch(worker, call->count, sizeof *feeds);
    struct turn *turns = scratch(worker, call->count, sizeof *turns);
    int32_t count = 0;
    int32_t room = FORCED_TOGETHER;
    for (struct request *request = call->work; request; request = request->next_in_work, count++) {
        int32_t span = beam_span(&request->beam, room);
        room -= span - 1;
        feeds[count] = feed_of(worker, model, request, span);
        turns[count] =
            (struct turn){.beam = &request->beam, .span = span, .weights = feeds[count].weights};
    }
    struct matrix hidden = stepper_of(model)->step(worker, model, feeds, count);
    run_head(worker, call->engine, hidden, turns, count);
    beams_advance(worker, turns, count, true);

    const struct feed *feed = feeds;
    for (struct request *request = call->work; request; request = request->next_in_work) {
        stepper_of(model)->commit(model, feed++);
        request->has_news = true;
    }
}

attn_status step_hypotheses(attn_engine *self, struct request *work)
{
    return run_call(self, step, work);
}
