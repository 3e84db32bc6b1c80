#include "core/call.h"

#include "core/arithmetic.h"
#include "core/pool.h"

attn_status call_begin(attn_context *context)
{
    REQUIRE_SET(context);
    if (atomic_load_explicit(&context->stop.is_cancelled, memory_order_relaxed))
        return stop_status(STOP_CANCELLED);
    REQUIRE(!atomic_exchange_explicit(&context->busy, true, memory_order_acquire),
            "context: in use by another call; give each thread its own");
    context->caller.status = ATTN_OK;
    context->committed = false;
    atomic_store_explicit(&context->stop.reason, STOP_NONE, memory_order_relaxed);
    context->rounding = NULL;
    context->float_mode = float_mode_enter();
    return ATTN_OK;
}

attn_status call_end(attn_context *context)
{
    attn_status status = context->caller.status;
    context->stop.inner.asks = NULL;
    while (context->owned_count > 0)
        object_release(context->owned[--context->owned_count]);
    /* A call that was too large must not leave the context holding all it could get. */
    if (status == ATTN_OUT_OF_MEMORY)
        arena_destroy(&context->scratch);
    arena_reset(&context->scratch, context->scratch.peak);
    pool_level_scratch(context->pool);
    float_mode_restore(context->float_mode);
    atomic_store_explicit(&context->busy, false, memory_order_release);
    return status;
}

void give_up(struct worker *worker, attn_status status)
{
    worker->status = status;
    longjmp(worker->escape, 1);
}

/* The host's code runs in its own floating-point mode. */
static enum stop_reason look_as_host(attn_context *context)
{
    float_mode_restore(context->float_mode);
    enum stop_reason reason = stop_look(&context->stop);
    (void)float_mode_enter();
    return reason;
}

enum stop_reason notice_stop(struct worker *worker)
{
    struct stop *stop = &worker->context->stop;
    if (worker->context->committed)
        return STOP_NONE;
    enum stop_reason reason = atomic_load_explicit(&stop->is_cancelled, memory_order_relaxed)
                                  ? STOP_CANCELLED
                                  : atomic_load_explicit(&stop->reason, memory_order_relaxed);
    if (reason == STOP_NONE && worker->is_caller && is_due(stop))
        reason = look_as_host(worker->context);
    if (reason != STOP_NONE)
        atomic_store_explicit(&stop->reason, reason, memory_order_relaxed);
    return reason;
}

void heed_cancel(struct worker *worker)
{
    enum stop_reason reason = notice_stop(worker);
    if (reason != STOP_NONE)
        give_up(worker, stop_status(reason));
}

void call_commit(struct worker *worker)
{
    heed_cancel(worker);
    worker->context->committed = true;
}

void *call_own(struct worker *worker, void *object)
{
    attn_context *context = worker->context;
    if (!object)
        give_up(worker, OUT_OF_MEMORY("the result"));
    context->owned[context->owned_count++] = object;
    return object;
}

void *take(struct worker *worker, struct arena *arena, int64_t count, size_t size)
{
    void *memory = arena_take(arena, count, size);
    if (!memory)
        give_up(worker, FAIL(ATTN_OUT_OF_MEMORY, "out of memory for %.3g bytes of working space",
                             (double)count * (double)size));
    return memory;
}

struct matrix take_matrix(struct worker *worker, struct arena *arena, int64_t rows, int64_t columns)
{
    return matrix_of(take(worker, arena, times(rows, columns), sizeof(float)), rows, columns);
}

void *scratch(struct worker *worker, int64_t count, size_t size)
{
    return take(worker, worker->arena, count, size);
}

struct matrix scratch_matrix(struct worker *worker, int64_t rows, int64_t columns)
{
    return take_matrix(worker, worker->arena, rows, columns);
}

int64_t lined_stride(int64_t columns)
{
    return round_up(columns, LINE_FLOATS) | LINE_FLOATS;
}

struct matrix take_lined(struct worker *worker, struct arena *arena, int64_t rows, int64_t columns)
{
    return slice_columns(take_matrix(worker, arena, rows, lined_stride(columns)), 0, columns);
}

struct matrix scratch_lined(struct worker *worker, int64_t rows, int64_t columns)
{
    return take_lined(worker, worker->arena, rows, columns);
}

struct matrix scratch_zeros(struct worker *worker, int64_t rows, int64_t columns)
{
    struct matrix zeros = scratch_matrix(worker, rows, columns);
    floats_clear(zeros.data, rows * columns);
    return zeros;
}
