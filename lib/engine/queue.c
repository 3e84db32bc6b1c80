/* Tickets and the queue: what the engine's threads share. */
#include <time.h>

#include "core/arithmetic.h"
#include "engine/engine.h"

static void lock(attn_engine *self)
{
    (void)pthread_mutex_lock(&self->lock);
}

static void unlock(attn_engine *self)
{
    (void)pthread_mutex_unlock(&self->lock);
}

static attn_status stopped_status(enum stop_reason reason)
{
    return FAIL(ATTN_CANCELLED,
                reason == STOP_LATE ? "the request's time ran out" : "the request was cancelled");
}

static void set_place(attn_engine *self, struct ticket *ticket, bool has_place)
{
    self->places_taken += has_place - ticket->has_place;
    ticket->has_place = has_place;
}

static attn_status open_ticket(attn_engine *self, double timeout, struct ticket **opened)
{
    if (self->places_taken >= self->options.max_requests)
        return FAIL(ATTN_QUEUE_FULL, "the engine has %d requests already (max_requests)",
                    self->places_taken);
    struct ticket *ticket = heap_allocate(1, sizeof *ticket);
    if (!ticket)
        return OUT_OF_MEMORY("the request");
    *ticket = (struct ticket){.next = self->tickets,
                              .link = &self->tickets,
                              .id = ++self->last_id,
                              .deadline = deadline_after(timeout)};
    if (ticket->next)
        ticket->next->link = &ticket->next;
    *opened = self->tickets = ticket;
    self->ticket_count++;
    self->next_stop = lesser(self->next_stop, ticket->deadline);
    return ATTN_OK;
}

static void close_ticket(attn_engine *self, struct ticket *ticket)
{
    set_place(self, ticket, false);
    *ticket->link = ticket->next;
    if (ticket->next)
        ticket->next->link = ticket->link;
    self->ticket_count--;
    heap_free(ticket);
}

static attn_status find_called(attn_engine *self, const char *what, struct ticket **ticket)
{
    REQUIRE(self->called.ticket && pthread_equal(self->stepper, pthread_self()),
            "%s: only for a callback of this engine", what);
    *ticket = self->called.ticket;
    return (*ticket)->stopped ? stopped_status((*ticket)->stopped) : ATTN_OK;
}

attn_status find_same_source(attn_engine *self, const struct request **same)
{
    struct ticket *ticket;
    lock(self);
    attn_status status = find_called(self, "ATTN_REQUEST_SAME_SOURCE", &ticket);
    *same = self->called.request;
    unlock(self);
    TRY(status);
    REQUIRE((*same)->track && (*same)->track->is_encoded,
            "ATTN_REQUEST_SAME_SOURCE: the request that is called back has no encoded source");
    return ATTN_OK;
}

attn_status enqueue(attn_engine *self, struct request *request, const attn_request *given,
                    int64_t *id)
{
    lock(self);
    attn_status status = given->flags & ATTN_REQUEST_FOLLOW_UP
                             ? find_called(self, "ATTN_REQUEST_FOLLOW_UP", &request->ticket)
                             : open_ticket(self, given->timeout, &request->ticket);
    if (status == ATTN_OK) {
        set_place(self, request->ticket, true);
        request->ticket->parts++;
        request->queued_at = self->steps;
        *self->queue_end = request;
        self->queue_end = &request->next;
        self->queued_rows += request->rows;
        if (id)
            *id = request->ticket->id;
        (void)pthread_cond_signal(&self->arrival);
    }
    unlock(self);
    if (status != ATTN_OK)
        request_free(request);
    return status;
}

bool await_request(attn_engine *self, int64_t wait)
{
    lock(self);
    if (!self->tickets && wait > 0) {
        int64_t end = nanoseconds() + wait;
        struct timespec time = {.tv_sec = (time_t)(end / 1000000000),
                                .tv_nsec = (long)(end % 1000000000)};
        (void)pthread_cond_timedwait(&self->arrival, &self->lock, &time);
    }
    self->steps++;
    bool has_request = self->tickets != NULL;
    unlock(self);
    return has_request;
}

static struct request *unqueue(attn_engine *self, struct request **link)
{
    struct request *request = *link;
    *link = request->next;
    if (!request->next)
        self->queue_end = link;
    self->queued_rows -= request->rows;
    request->next = NULL;
    return request;
}

static bool should_start(const attn_engine *self, const struct request *request, struct room room,
                         bool is_first)
{
    /* Else callbacks that submit empty sources could keep a step from ending. */
    if (request->rows == 0)
        return request->queued_at < self->steps;
    /* Sources are encoded faster together. So while there are more than fit, room is saved up. */
    bool saves_up =
        is_first && self->queued_rows > room.rows && room.rows < self->options.max_rows / 4;
    return room.is_idle ||
           (!saves_up && request->rows <= room.rows && request->bytes <= room.bytes);
}

struct request *dequeue(attn_engine *self, struct room room, bool is_first)
{
    lock(self);
    bool starts = self->queue && should_start(self, self->queue, room, is_first);
    struct request *request = starts ? unqueue(self, &self->queue) : NULL;
    unlock(self);
    return request;
}

/* Returns what was being called before. With the lock held. */
static struct called begin_callback(attn_engine *self, const struct request *request)
{
    struct called outer = self->called;
    self->called = (struct called){request->ticket, request};
    self->stepper = pthread_self();
    return outer;
}

void end_request(attn_engine *self, struct request *request, attn_status status,
                 attn_hypotheses *hypotheses)
{
    struct ticket *ticket = request->ticket;
    lock(self);
    struct called outer = begin_callback(self, request);
    request->ticket = NULL;
    /* Whoever the callback wakes may submit at once. An empty source's mostly starts the work. */
    if (ticket->parts == 1 && (request->rows > 0 || status != ATTN_OK))
        set_place(self, ticket, false);
    unlock(self);
    request->done(request->user, status, hypotheses);
    lock(self);
    self->called = outer;
    if (--ticket->parts == 0)
        close_ticket(self, ticket);
    unlock(self);
}

static void stop_ticket(attn_engine *self, struct ticket *ticket)
{
    ticket->stopped = ticket->stopped ? ticket->stopped : STOP_CANCELLED;
    self->next_stop = 0;
}

void report_progress(attn_engine *self, struct request *request)
{
    if (!request->policy.options.progress)
        return;
    lock(self);
    struct called outer = begin_callback(self, request);
    unlock(self);
    attn_status status = beam_report(&request->beam, 0);
    lock(self);
    self->called = outer;
    if (status == ATTN_CANCELLED)
        stop_ticket(self, request->ticket);
    unlock(self);
    if (status != ATTN_OK)
        end_request(self, request, status, NULL);
}

/* Marks the tickets that are late, and finds when to look again. */
static void mark_late(attn_engine *self, int64_t now)
{
    self->next_stop = NEVER;
    for (struct ticket *ticket = self->tickets; ticket; ticket = ticket->next) {
        if (!ticket->stopped && ticket->deadline <= now)
            ticket->stopped = STOP_LATE;
        if (!ticket->stopped)
            self->next_stop = lesser(self->next_stop, ticket->deadline);
        else if (ticket == self->called.ticket)
            self->next_stop = 0;
    }
}

static enum stop_reason reason_to_end(attn_engine *self, const struct request *request)
{
    lock(self);
    const struct ticket *ticket = request->ticket;
    enum stop_reason reason = ticket && ticket != self->called.ticket ? ticket->stopped : STOP_NONE;
    unlock(self);
    return reason;
}

/* Moves the queue's stopped requests to a list. False if no ticket can have been stopped. */
static bool take_stopped(attn_engine *self, struct request **taken)
{
    lock(self);
    int64_t now = self->next_stop == NEVER ? 0 : nanoseconds();
    bool is_due = now >= self->next_stop;
    if (is_due)
        mark_late(self, now);
    for (struct request **link = &self->queue; is_due && *link;) {
        if ((*link)->ticket->stopped && (*link)->ticket != self->called.ticket) {
            *taken = unqueue(self, link);
            taken = &(*taken)->next;
        } else {
            link = &(*link)->next;
        }
    }
    unlock(self);
    return is_due;
}

void end_stopped(attn_engine *self)
{
    struct request *waiting = NULL;
    if (self->is_ending || !take_stopped(self, &waiting))
        return;
    self->is_ending = true;
    for (struct request *request = self->running; request; request = request->next) {
        enum stop_reason reason = reason_to_end(self, request);
        if (reason != STOP_NONE)
            end_request(self, request, stopped_status(reason), NULL);
    }
    while (waiting) {
        struct request *next = waiting->next;
        end_request(self, waiting, stopped_status(reason_to_end(self, waiting)), NULL);
        request_free(waiting);
        waiting = next;
    }
    self->is_ending = false;
}

void cancel_all(attn_engine *self)
{
    lock(self);
    self->options.max_requests = 0; /* For callbacks that submit anew. */
    for (struct ticket *ticket = self->tickets; ticket; ticket = ticket->next)
        stop_ticket(self, ticket);
    unlock(self);
}

int32_t count_pending(attn_engine *self)
{
    lock(self);
    int32_t count = self->ticket_count;
    unlock(self);
    return count;
}

void attn_engine_cancel(attn_engine *engine, int64_t id)
{
    if (!engine)
        return;
    lock(engine);
    struct ticket *ticket = engine->tickets; /* The newest comes first. */
    while (ticket && ticket->id > id)
        ticket = ticket->next;
    if (ticket && ticket->id == id)
        stop_ticket(engine, ticket);
    unlock(engine);
}

attn_status attn_engine_poll(attn_engine *engine)
{
    REQUIRE_SET(engine);
    struct ticket *ticket = NULL;
    lock(engine);
    attn_status status = find_called(engine, "attn_engine_poll", &ticket);
    if (status == ATTN_OK && nanoseconds() >= ticket->deadline)
        status = stopped_status(ticket->stopped = STOP_LATE);
    unlock(engine);
    TRY(status);
    end_stopped(engine);
    return engine->context ? attn_context_poll(engine->context) : ATTN_OK;
}
