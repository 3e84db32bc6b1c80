/* Why a call may have to stop: a cancellation, a deadline, or the word of its host. */
#ifndef ATTN_CORE_STOP_H
#define ATTN_CORE_STOP_H

#include <stdatomic.h>
#include <stdbool.h>

#include "core/status.h"

#define NEVER INT64_MAX

enum stop_reason {
    STOP_NONE,
    STOP_CANCELLED,
    STOP_LATE,
    STOP_INTERRUPTED
};

/* A function that is asked now and then, on the calling thread, whether to stop. */
struct watcher {
    int32_t (*asks)(void *user);
    void *user;
    int64_t next_time;
};

struct stop {
    atomic_bool is_cancelled;
    atomic_int reason; /* What the calling thread has found, for the call's other threads. */
    int64_t deadline;
    struct watcher host;
    struct watcher inner; /* The library's own, for one call. */
};

/* Of a clock that never goes back. */
int64_t nanoseconds(void);

/* The time so many seconds from now; NEVER for 0. */
int64_t deadline_after(double seconds);

/* Whether the deadline or a watcher's time has come. It reads the clock only if there is one. */
bool is_due(const struct stop *stop);

/* Asks the watchers whose time has come. Only for the calling thread. */
enum stop_reason stop_look(struct stop *stop);

/* ATTN_CANCELLED with its message, or ATTN_OK for no reason. */
attn_status stop_status(enum stop_reason reason);

#endif
