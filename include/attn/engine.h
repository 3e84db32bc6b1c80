/** @file
 * One decoding engine, which requests join and leave.
 */
#ifndef ATTN_ENGINE_H
#define ATTN_ENGINE_H

#include <attn/search.h>

ATTN_BEGIN_DECLS

/* Any thread submits and cancels. One thread at a time steps:
 *
 *   while (serving)
 *       attn_engine_step(context, engine, 0.1, NULL);
 *
 * A step takes in the requests that there is room for, and moves all that are running on by a
 * token, together. In deterministic mode each gets the bits that it would get alone.
 *
 * Callbacks run on the stepping thread, and hold it up. They may submit, cancel and poll, but must
 * not step or free the engine, or use its context. */

typedef struct attn_engine_options {
    uint32_t size;
    /** The most hypotheses that step together; 160 by default. A request counts as its beam. */
    int32_t max_rows;
    /** The most requests, running or waiting; 1024 by default. Follow-ups do not count. */
    int32_t max_requests;
    /** Requests wait while those that are running are expected to need this much for their keys,
     * values and weights; 1024 by default. One that is over either limit by itself runs alone. */
    int32_t max_megabytes;
} attn_engine_options;

enum attn_request_flags {
    /** Only from inside a callback: this is a further part of the request that is being called
     * back. It has that one's id and deadline, is cancelled with it, and is never refused for lack
     * of room. The request stays in the engine until all its parts are done. */
    ATTN_REQUEST_FOLLOW_UP = 1,
    /** With that, and in place of `source`: the source of the part that is being called back, which
     * a Transformer does not encode again. */
    ATTN_REQUEST_SAME_SOURCE = 2
};

/** One source to search for. Its arrays are copied when it is submitted. */
typedef struct attn_request {
    uint32_t size;
    uint32_t flags; /**< A set of attn_request_flags. */
    /** Seconds from now after which it ends with ATTN_CANCELLED; 0 for never. */
    double timeout;
    /** Token ids [length], with their end token, or a speech model's samples. If it is NULL or
     * empty, nothing is run and the next step gives one empty hypothesis. */
    const attn_tensor *source;
    /** Optional: as for attn_model_translate() of a batch of one. If its `progress` gives any
     * result but 0, that cancels the request. */
    const attn_search_options *search;
    /** Called once. With ATTN_OK, `hypotheses` has one item and is the callee's to free. Otherwise
     * it is NULL, and attn_last_error() says why. */
    void (*done)(void *user, attn_status status, attn_hypotheses *hypotheses);
    void *user; /**< Passed to `done`. */
} attn_request;

/** Fills in the defaults. `size` is sizeof *options. @since 1.2 */
ATTN_API attn_status attn_engine_options_init(attn_engine_options *options, size_t size);

/** Creates an engine; `options` may be NULL. It shares the model with the caller, who must not
 * change that while the engine has requests. It starts no thread. @since 1.2 */
ATTN_API attn_status attn_engine_create(const attn_model *model, const attn_engine_options *options,
                                        attn_engine **engine);

/** Ends the requests that are left with ATTN_CANCELLED, on this thread, and frees the engine. No
 * other thread may be using it. @since 1.2 */
ATTN_API void attn_engine_free(attn_engine *engine);

/** The engine's model; valid as long as the engine. @since 1.2 */
ATTN_API const attn_model *attn_engine_model(const attn_engine *engine);

/** Checks a request and queues it, from any thread. `id`, which may be NULL, receives a number
 * above 0 that the engine never uses again. If the engine is full, the result is ATTN_QUEUE_FULL.
 * After any failure `done` is not called. @since 1.2 */
ATTN_API attn_status attn_engine_submit(attn_engine *engine, const attn_request *request,
                                        int64_t *id);

/** Has a request end with ATTN_CANCELLED, from any thread. While the engine is being stepped, that
 * takes milliseconds. It does nothing to one that is done. @since 1.2 */
ATTN_API void attn_engine_cancel(attn_engine *engine, int64_t id);

/** Takes one step. With no request, it first waits up to `wait` seconds for one. `pending`, which
 * may be NULL, receives the number of requests that are not done.
 *
 * A request's failure goes to its own callback, and touches no other. If the context is stopped,
 * the result is ATTN_CANCELLED and the requests stay, for a later step. @since 1.2 */
ATTN_API attn_status attn_engine_step(attn_context *context, attn_engine *engine, double wait,
                                      int32_t *pending);

/** For a callback that works for long to call every few milliseconds. It ends the other requests
 * that were cancelled or are late, whose callbacks run inside it. The result is ATTN_CANCELLED if
 * the callback's own request should end, or the context is stopped. @since 1.2 */
ATTN_API attn_status attn_engine_poll(attn_engine *engine);

ATTN_END_DECLS

#endif
