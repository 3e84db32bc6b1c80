/* An engine's life, and the way in. */
#include "engine/engine.h"

#include "core/options.h"

static const attn_engine_options defaults = {
    .size = sizeof defaults, .max_rows = 160, .max_requests = 1024, .max_megabytes = 1024};

attn_status attn_engine_options_init(attn_engine_options *options, size_t size)
{
    return OPTIONS_WRITE(options, size, &defaults);
}

attn_status attn_engine_create(const attn_model *model, const attn_engine_options *options,
                               attn_engine **engine)
{
    REQUIRE_SET(model);
    REQUIRE_SET(engine);
    attn_engine_options known = defaults;
    if (options)
        TRY(OPTIONS_READ(&known, options));
    REQUIRE_RANGE(&known, max_rows, 1, INT32_MAX);
    REQUIRE_RANGE(&known, max_requests, 1, INT32_MAX);
    REQUIRE_RANGE(&known, max_megabytes, 1, INT32_MAX);
    TRY(check_decodes(model));

    attn_engine *self = heap_allocate(1, sizeof *self);
    if (!self)
        return OUT_OF_MEMORY("the engine");
    self->model = object_retain(model);
    self->options = known;
    self->next_stop = NEVER;
    self->queue_end = &self->queue;
    pthread_condattr_t monotonic;
    (void)pthread_condattr_init(&monotonic);
    (void)pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    (void)pthread_cond_init(&self->arrival, &monotonic);
    (void)pthread_condattr_destroy(&monotonic);
    (void)pthread_mutex_init(&self->lock, NULL);
    *engine = self;
    return ATTN_OK;
}

void attn_engine_free(attn_engine *engine)
{
    if (!engine)
        return;
    cancel_all(engine);
    end_stopped(engine);
    while (engine->running) {
        struct request *next = engine->running->next;
        request_free(engine->running);
        engine->running = next;
    }
    (void)pthread_cond_destroy(&engine->arrival);
    (void)pthread_mutex_destroy(&engine->lock);
    object_release(engine->coarse);
    object_release(engine->model);
    heap_free(engine);
}

const attn_model *attn_engine_model(const attn_engine *engine)
{
    return engine ? engine->model : NULL;
}

attn_status attn_engine_submit(attn_engine *engine, const attn_request *request, int64_t *id)
{
    REQUIRE_SET(engine);
    attn_request known = {0};
    TRY(OPTIONS_READ(&known, request));
    REQUIRE_FLAGS(&known, flags, ATTN_REQUEST_FOLLOW_UP | ATTN_REQUEST_SAME_SOURCE);
    REQUIRE(known.timeout >= 0, "timeout: %g, but must be 0 or more seconds", known.timeout);
    REQUIRE(known.done, "done: must not be NULL");
    const struct request *same = NULL;
    if (known.flags & ATTN_REQUEST_SAME_SOURCE) {
        REQUIRE(!known.source, "source: must be NULL with ATTN_REQUEST_SAME_SOURCE");
        TRY(find_same_source(engine, &same));
    }
    struct request *created;
    TRY(request_create(engine->model, &known, same, &created));
    return enqueue(engine, created, &known, id);
}
