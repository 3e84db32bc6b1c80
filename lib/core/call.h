/* Running a public call on a context: scratch memory, threads, and giving up.
 *
 * A public function checks its arguments, then brackets its work:
 *
 *     CALL_BEGIN(context, worker);
 *     ... code that takes `worker` and returns no status ...
 *     return call_end(context);
 *
 * The only failures left inside are exhausted memory and cancellation. Both unwind straight to
 * CALL_BEGIN, so inner code has no error paths. In return, it never returns early from the bracket,
 * holds heap memory only through call_own(), and changes a handle only after its last scratch().
 */
#ifndef ATTN_CORE_CALL_H
#define ATTN_CORE_CALL_H

#include <attn/context.h>
#include <setjmp.h>
#include <stdalign.h>
#include <stdbool.h>

#include "core/arena.h"
#include "core/float_mode.h"
#include "core/heap.h"
#include "core/matrix.h"
#include "core/stop.h"

/* Memory that a thread will want soon. Products fetch it a line at a time as they compute, when the
 * memory bus would be idle. It is only a hint, so a stale entry does no harm. */
enum {
    MAX_WANTED = 4
};
struct wanted {
    int count;
    struct span {
        struct matrix rest; /* Contiguous rows count as one. */
        int64_t done;       /* Floats of its first row. */
    } spans[MAX_WANTED];    /* The last is fetched first. */
};

/* One thread's share of a call. */
struct worker {
    alignas(CACHE_LINE) attn_context *context;
    struct arena *arena;
    int threads;    /* How many parallel() may use: 1 inside a task. */
    bool is_caller; /* It runs on the thread that made the call. */
    struct wanted wanted;
    bool descending; /* Whether the last recurrent step read its panels from last to first. */
    attn_status status;
    jmp_buf escape;
};

enum {
    MAX_OWNED = 4
};

struct attn_context {
    struct worker caller;
    struct arena scratch;
    struct pool *pool;
    int threads;
    enum attn_gemm_mode gemm_mode;
    struct stop stop;
    atomic_bool busy;
    bool committed;
    const struct rounding
        *rounding;         /* Of a training step in bfloat16, for its layers to pass on. */
    float_mode float_mode; /* The caller's, restored at the end. */
    const void *owned[MAX_OWNED];
    int owned_count;
};

#define CALL_BEGIN(context, name)                                                                  \
    TRY(call_begin(context));                                                                      \
    if (setjmp((context)->caller.escape))                                                          \
        return call_end(context);                                                                  \
    struct worker *const name = &(context)->caller /* NOLINT(bugprone-macro-parentheses) */

attn_status call_begin(attn_context *context);
attn_status call_end(attn_context *context);

/* Unwinds with `status`, whose message is already set. Inside a task, only for memory or
 * cancellation, as the message belongs to a thread. */
_Noreturn void give_up(struct worker *worker, attn_status status);

/* Gives up unless `status` is ATTN_OK. */
static inline void ensure(struct worker *worker, attn_status status)
{
    if (status != ATTN_OK)
        give_up(worker, status);
}

/* Why the call must stop, if it must. What the calling thread finds, the others then see. */
enum stop_reason notice_stop(struct worker *worker);

/* Gives up if the context is stopped. parallel() does this before every task. */
void heed_cancel(struct worker *worker);

/* From here on the call ignores cancellation, so that a change is made whole. */
void call_commit(struct worker *worker);

/* Takes over a reference until the call ends; retain the object to keep it. NULL, a failed
 * creation, gives up. Not for tasks. */
void *call_own(struct worker *worker, void *object);

/* Uninitialized memory from an arena, which scratch() takes to be the worker's. It lasts until the
 * call or task ends, or until scratch_rewind(). */
void *take(struct worker *worker, struct arena *arena, int64_t count, size_t size);
struct matrix take_matrix(struct worker *worker, struct arena *arena, int64_t rows,
                          int64_t columns);
void *scratch(struct worker *worker, int64_t count, size_t size);
struct matrix scratch_matrix(struct worker *worker, int64_t rows, int64_t columns);
/* Rows are an odd number of cache lines apart, so each is aligned, has room for a whole last
 * vector, and a column spreads over all the cache's sets. */
int64_t lined_stride(int64_t columns);
struct matrix take_lined(struct worker *worker, struct arena *arena, int64_t rows, int64_t columns);
struct matrix scratch_lined(struct worker *worker, int64_t rows, int64_t columns);
struct matrix scratch_zeros(struct worker *worker, int64_t rows, int64_t columns);

static inline size_t scratch_mark(const struct worker *worker)
{
    return worker->arena->used;
}

static inline void scratch_rewind(struct worker *worker, size_t mark)
{
    arena_rewind(worker->arena, mark);
}

static inline bool is_deterministic(const struct worker *worker)
{
    return worker->context->gemm_mode == ATTN_GEMM_DETERMINISTIC;
}

static inline bool always_blas(const struct worker *worker)
{
    return worker->context->gemm_mode == ATTN_GEMM_BLAS;
}

#endif
