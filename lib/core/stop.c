#include "core/stop.h"

#include <time.h>

#include "core/arithmetic.h"
#include "core/call.h"

enum {
    /* A host's answer may be dear: Python's has to wait for the interpreter's lock. */
    HOST_NANOSECONDS = 20000000,
    INNER_NANOSECONDS = 2000000
};

int64_t nanoseconds(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t deadline_after(double seconds)
{
    return seconds > 0 && seconds < 1e9 ? nanoseconds() + (int64_t)(seconds * 1e9) : NEVER;
}

static int64_t time_of(const struct watcher *watcher)
{
    return watcher->asks ? watcher->next_time : NEVER;
}

bool is_due(const struct stop *stop)
{
    int64_t next = lesser(stop->deadline, lesser(time_of(&stop->host), time_of(&stop->inner)));
    return next != NEVER && nanoseconds() >= next;
}

/* One that says to stop is asked again at the next look, which may belong to another call. */
static bool says_stop(struct watcher *watcher, int64_t now, int64_t period)
{
    if (now < time_of(watcher))
        return false;
    if (watcher->asks(watcher->user))
        return true;
    watcher->next_time = nanoseconds() + period;
    return false;
}

enum stop_reason stop_look(struct stop *stop)
{
    if (atomic_load_explicit(&stop->is_cancelled, memory_order_relaxed))
        return STOP_CANCELLED;
    if (!is_due(stop))
        return STOP_NONE;
    int64_t now = nanoseconds();
    if (now >= stop->deadline)
        return STOP_LATE;
    if (says_stop(&stop->host, now, HOST_NANOSECONDS))
        return STOP_INTERRUPTED;
    return says_stop(&stop->inner, now, INNER_NANOSECONDS) ? STOP_CANCELLED : STOP_NONE;
}

attn_status stop_status(enum stop_reason reason)
{
    static const char *const messages[] = {[STOP_CANCELLED] = "the call was cancelled",
                                           [STOP_LATE] = "the call's time ran out",
                                           [STOP_INTERRUPTED] = "the call was interrupted"};
    return reason == STOP_NONE ? ATTN_OK : FAIL(ATTN_CANCELLED, "%s", messages[reason]);
}

void attn_context_cancel(attn_context *context)
{
    if (context)
        atomic_store(&context->stop.is_cancelled, true);
}

void attn_context_resume(attn_context *context)
{
    if (context)
        atomic_store(&context->stop.is_cancelled, false);
}

attn_status attn_context_set_deadline(attn_context *context, double seconds)
{
    REQUIRE_SET(context);
    REQUIRE(seconds >= 0, "seconds: %g, but must be 0 or more", seconds);
    context->stop.deadline = deadline_after(seconds);
    return ATTN_OK;
}

double attn_context_deadline(const attn_context *context)
{
    if (!context || context->stop.deadline == NEVER)
        return 0;
    return (double)greater(context->stop.deadline - nanoseconds(), 1) * 1e-9;
}

void attn_context_set_interrupt(attn_context *context, int32_t (*interrupt)(void *user), void *user)
{
    if (context)
        context->stop.host = (struct watcher){interrupt, user, nanoseconds() + HOST_NANOSECONDS};
}

attn_status attn_context_poll(attn_context *context)
{
    REQUIRE_SET(context);
    return stop_status(stop_look(&context->stop));
}
