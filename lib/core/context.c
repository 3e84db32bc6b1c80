#include "core/arithmetic.h"
#include "core/call.h"
#include "core/cpu.h"
#include "core/options.h"
#include "core/pool.h"

static const attn_context_options defaults = {.size = sizeof defaults};

attn_status attn_context_options_init(attn_context_options *options, size_t size)
{
    return OPTIONS_WRITE(options, size, &defaults);
}

attn_status attn_context_create(const attn_context_options *options, attn_context **context)
{
    REQUIRE_SET(context);
    attn_context_options known = defaults;
    if (options)
        TRY(OPTIONS_READ(&known, options));
    REQUIRE_RANGE(&known, threads, 0, ATTN_MAX_THREADS);
    REQUIRE_RANGE(&known, gemm_mode, ATTN_GEMM_AUTO, ATTN_GEMM_DETERMINISTIC);

    attn_context *self = heap_allocate(1, sizeof *self);
    if (!self)
        return OUT_OF_MEMORY("the context");
    self->threads = known.threads ? known.threads : (int)lesser(available_cpus(), ATTN_MAX_THREADS);
    self->gemm_mode = known.gemm_mode;
    self->stop.deadline = NEVER;
    self->caller.context = self;
    self->caller.is_caller = true;
    self->caller.arena = &self->scratch;
    self->caller.threads = self->threads;
    attn_status status = pool_create(self, &self->pool);
    if (status == ATTN_OK)
        *context = self;
    else
        heap_free(self);
    return status;
}

void attn_context_free(attn_context *context)
{
    if (!context)
        return;
    pool_free(context->pool);
    arena_destroy(&context->scratch);
    heap_free(context);
}

int32_t attn_context_threads(const attn_context *context)
{
    return context ? context->threads : 0;
}
