/* The engine. queue.c has all that threads share, schedule.c chooses what to do in a step, and
 * work.c does it. */
#ifndef ATTN_ENGINE_ENGINE_H
#define ATTN_ENGINE_ENGINE_H

#include <pthread.h>

#include "engine/request.h"

/* What the caller knows by one id: a request and its follow-ups. */
struct ticket {
    struct ticket *next, **link; /* `link` is what points to it. */
    int64_t id, deadline;
    int32_t parts;
    bool has_place; /* It counts against max_requests. */
    enum stop_reason stopped;
};

/* Whose callback is running, on the engine's `stepper`; NULL for none. */
struct called {
    struct ticket *ticket;
    const struct request *request;
};

struct attn_engine {
    const attn_model *model;
    attn_engine_options options;

    /* Under the lock. No callback runs with it held. */
    pthread_mutex_t lock;
    pthread_cond_t arrival;
    struct ticket *tickets;
    int32_t ticket_count, places_taken;
    int64_t last_id, steps;
    int64_t next_stop; /* No ticket needs to be ended before this time. */
    struct request *queue, **queue_end;
    int64_t queued_rows;
    struct called called;
    pthread_t stepper;

    /* The stepping thread's. */
    atomic_bool is_stepping;
    attn_context *context;
    const struct coarse_weights *coarse; /* Of the model's output layer, once they are needed. */
    struct request *running;
    bool is_ending; /* Inside end_stopped(). */
};

/* queue.c. All but the first two are for the stepping thread. */

/* Frees the request unless it succeeds. */
attn_status enqueue(attn_engine *self, struct request *request, const attn_request *given,
                    int64_t *id);

/* The request that is being called back on this thread, if its source is encoded. */
attn_status find_same_source(attn_engine *self, const struct request **same);

/* Counts a step, and waits for at most so long until there is a request. Returns if there is. */
bool await_request(attn_engine *self, int64_t nanoseconds);

/* The room that the running requests leave. */
struct room {
    int64_t rows, bytes;
    bool is_idle;
};

/* The first request in the queue, if it should start now. */
struct request *dequeue(attn_engine *self, struct room room, bool is_first);

/* Calls a request's `done`, with the calling thread's message. The request may go on running, to no
 * end, until the call that it is in returns. */
void end_request(attn_engine *self, struct request *request, attn_status status,
                 attn_hypotheses *hypotheses);

/* Calls its `progress`, and ends it if that fails. */
void report_progress(attn_engine *self, struct request *request);

/* Ends the requests that are cancelled or late, but for those of a callback that is running. */
void end_stopped(attn_engine *self);

void cancel_all(attn_engine *self);
int32_t count_pending(attn_engine *self);

/* head.c: gives the turns their scores, from a hidden state for each of their tokens. */
void run_head(struct worker *worker, attn_engine *self, struct matrix hidden, struct turn *turns,
              int32_t count);

/* work.c: one call each, on a list through `next_in_work`. If it fails, the requests are as they
 * were. It is dropped, with ATTN_OK, once they have all been ended. */
attn_status encode_sources(attn_engine *self, struct request *work);
attn_status step_hypotheses(attn_engine *self, struct request *work);

/* So long a source would hold the others up, and is encoded alone and in parts. */
static inline bool is_long(const struct request *request)
{
    return request->source.length > 256;
}

#endif
