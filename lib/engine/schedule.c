/* A step of the engine: admit, encode, decode, and hand out what is done.
 *
 * Callbacks can end any request at any time. It then loses its ticket but stays in the list of
 * those that run, which only sweep() shortens. */
#include "core/arithmetic.h"
#include "engine/engine.h"

enum {
    ENCODED_TOGETHER = 2048,     /* Tokens. */
    WAIT_NANOSECONDS = 20000000, /* Between looks at the context, while there is nothing to do. */
};

static void sweep(attn_engine *self)
{
    for (struct request **link = &self->running; *link;) {
        struct request *request = *link;
        if (request->ticket) {
            link = &request->next;
        } else {
            *link = request->next;
            request_free(request);
        }
    }
}

static void finish(attn_engine *self, struct request *request)
{
    attn_hypotheses *hypotheses = NULL;
    attn_status status = request_finish(request, &hypotheses);
    end_request(self, request, status, hypotheses);
}

static void take_room(struct room *room, const struct request *request)
{
    *room = (struct room){room->rows - request->rows,
                          room->bytes - lesser(request->bytes, INT64_MAX / 4), false};
}

static void admit(attn_engine *self)
{
    struct room room = {self->options.max_rows, (int64_t)self->options.max_megabytes << 20, true};
    struct request **end = &self->running;
    for (; *end; end = &(*end)->next)
        take_room(&room, *end);
    bool is_first = true;
    for (struct request *request; (request = dequeue(self, room, is_first));) {
        if (request->rows == 0) {
            finish(self, request);
            request_free(request);
            end_stopped(self);
            continue;
        }
        *end = request;
        end = &request->next;
        take_room(&room, request);
        is_first = false;
        request->track =
            stepper_of(self->model)->open(self->model, &request->source, request->like);
        object_release(request->like);
        request->like = NULL;
        if (!request->track)
            end_request(self, request, OUT_OF_MEMORY("the source's keys and values"), NULL);
    }
}

typedef attn_status work_function(attn_engine *self, struct request *work);

/* Memory that runs out for several may be one request's fault, so then each tries alone. */
static attn_status attempt(attn_engine *self, work_function *run, struct request *work)
{
    bool is_alone = work && !work->next_in_work;
    attn_status status = work ? run(self, work) : ATTN_OK;
    if (status != ATTN_OUT_OF_MEMORY)
        return status;
    for (struct request *next; work; work = next) {
        next = work->next_in_work;
        work->next_in_work = NULL;
        status = is_alone || !work->ticket ? ATTN_OUT_OF_MEMORY : run(self, work);
        if (status != ATTN_OUT_OF_MEMORY)
            TRY(status);
        else if (work->ticket)
            end_request(self, work, status, NULL);
    }
    return ATTN_OK;
}

/* A list through `next_in_work`. */
struct work {
    struct request *first, *last;
    int64_t tokens;
};

static void add_work(struct work *work, struct request *request)
{
    request->next_in_work = NULL;
    *(work->last ? &work->last->next_in_work : &work->first) = request;
    work->last = request;
    work->tokens += request->source.length;
}

static bool needs_encoding(const struct request *request)
{
    return request->ticket && !request->track->is_encoded;
}

static attn_status encode_short(attn_engine *self)
{
    for (struct request *request = self->running; request;) {
        struct work work = {0};
        for (; request && work.tokens < ENCODED_TOGETHER; request = request->next) {
            if (needs_encoding(request) && !is_long(request))
                add_work(&work, request);
        }
        TRY(attempt(self, encode_sources, work.first));
    }
    return ATTN_OK;
}

/* They keep abreast, so those that came together will step together. */
static attn_status encode_long(attn_engine *self)
{
    for (struct request *request = self->running; request; request = request->next) {
        request->next_in_work = NULL;
        if (needs_encoding(request) && is_long(request))
            TRY(attempt(self, encode_sources, request));
    }
    return ATTN_OK;
}

static void hand_out(attn_engine *self, struct request *request)
{
    request->has_news = false;
    if (request->beam.saw_nan)
        end_request(
            self, request,
            FAIL(ATTN_NOT_FINITE,
                 "the model's scores are not finite; a weight may be NaN, infinite or huge"),
            NULL);
    else
        report_progress(self, request);
    if (request->ticket && request->beam.rows == 0)
        finish(self, request);
}

static void hand_out_news(attn_engine *self)
{
    for (struct request *request = self->running; request; request = request->next) {
        if (request->ticket && request->has_news)
            hand_out(self, request);
    }
}

static attn_status decode(attn_engine *self)
{
    struct work work = {0};
    hand_out_news(self); /* Of a step that was stopped between requests that tried alone. */
    for (struct request *request = self->running; request; request = request->next) {
        if (request->ticket && request->track->is_encoded)
            add_work(&work, request);
    }
    TRY(attempt(self, step_hypotheses, work.first));
    hand_out_news(self);
    return ATTN_OK;
}

static attn_status step(attn_engine *self, double wait)
{
    int64_t end = wait > 0 ? deadline_after(wait) : 0;
    for (bool has_request = false; !has_request;) {
        TRY(attn_context_poll(self->context));
        int64_t left = end ? end - nanoseconds() : 0;
        has_request = await_request(self, lesser(left, WAIT_NANOSECONDS));
        if (!has_request && left <= WAIT_NANOSECONDS)
            return ATTN_OK;
    }
    end_stopped(self);
    sweep(self);
    admit(self);
    TRY(encode_short(self));
    TRY(decode(self));
    return encode_long(self);
}

attn_status attn_engine_step(attn_context *context, attn_engine *engine, double wait,
                             int32_t *pending)
{
    REQUIRE_SET(context);
    REQUIRE_SET(engine);
    REQUIRE(wait >= 0, "wait: %g, but must be 0 or more seconds", wait);
    REQUIRE(!atomic_exchange(&engine->is_stepping, true),
            "engine: another call is stepping it; one thread at a time may");
    engine->context = context;
    attn_status status = step(engine, wait);
    sweep(engine);
    engine->context = NULL;
    if (pending)
        *pending = count_pending(engine);
    atomic_store(&engine->is_stepping, false);
    return status;
}
