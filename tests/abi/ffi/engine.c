/* An engine, unset settings, and the ways to stop a context. */
#include <time.h>

#include "foreign.h"

enum {
    CANCELLED = 7,
    QUEUE_FULL = 9,
    UNSET = -1073741824
};

struct request {
    uint32_t size, flags;
    double timeout;
    struct tensor *source;
    struct search_options *search;
    void (*done)(void *user, int32_t status, void *hypotheses);
    void *user;
};

struct outcome {
    void *engine; /* To poll from the callback. */
    int32_t calls, status, length;
};

static void done(void *user, int32_t status, void *hypotheses)
{
    struct outcome *outcome = user;
    struct hypothesis best = {.size = sizeof best};
    if (hypotheses) {
        OK(attn_engine_poll, outcome->engine);
        OK(attn_hypotheses_get, hypotheses, 0, 0, &best);
        VOID(attn_hypotheses_free, hypotheses);
    }
    *outcome = (struct outcome){outcome->engine, outcome->calls + 1, status, best.length};
}

START_TEST(an_engine_answers_one_request_and_cancels_another)
{
    struct {
        uint32_t size;
        int32_t max_rows, max_requests;
    } options;
    void *model = new_model(), *engine;
    OK(attn_engine_options_init, &options, sizeof options);
    options.max_requests = 2;
    OK(attn_engine_create, model, &options, &engine);
    ck_assert_ptr_eq(POINTER(attn_engine_model, engine), model);
    VOID(attn_model_free, model);

    struct search_options search;
    OK(attn_search_options_unset, &search, sizeof search);
    search.min_length = search.max_length = 6;
    struct outcome kept = {.engine = engine}, dropped = {.engine = engine};
    struct tensor *source = INTEGERS(((int32_t[]){4, 3}), 2);
    struct request request = {sizeof request, 0, 600, source, &search, done, &kept};
    int64_t id = 0;
    OK(attn_engine_submit, engine, &request, NULL);
    request.user = &dropped;
    OK(attn_engine_submit, engine, &request, &id);
    ck_assert_int_eq(INT32(attn_engine_submit, engine, &request, NULL), QUEUE_FULL);
    VOID(attn_engine_cancel, engine, id);
    for (int32_t pending = 2; pending;)
        OK(attn_engine_step, context, engine, 0.0, &pending);
    VOID(attn_engine_free, engine);
    ck_assert(kept.calls == 1 && kept.status == 0 && kept.length == 6);
    ck_assert(dropped.calls == 1 && dropped.status == CANCELLED);
}
END_TEST

START_TEST(a_model_fills_in_the_settings_that_it_was_given)
{
    void *model = new_model();
    struct search_options stored, found;
    OK(attn_search_options_unset, &stored, sizeof stored);
    found = stored;
    stored.beam = 3;
    OK(attn_model_set_search, model, &stored);
    OK(attn_model_search_options, model, NULL, &found);
    ck_assert(found.beam == 3 && found.min_length == UNSET);
    VOID(attn_model_free, model);
}
END_TEST

static int32_t answer(void *user)
{
    return *(int32_t *)user;
}

/* Either may take some milliseconds to be noticed. */
START_TEST(a_deadline_or_an_interrupt_stops_a_context)
{
    int32_t yes = 1;
    OK(attn_context_set_deadline, context, 600.0);
    ck_assert_double_eq_tol(CALL(double, attn_context_deadline, context).wide, 550, 50.001);
    OK(attn_context_poll, context);
    if (_i)
        OK(attn_context_set_deadline, context, 1e-6);
    else
        VOID(attn_context_set_interrupt, context, answer, &yes);
    int32_t status = 0;
    for (int i = 0; i < 1000 && !status; i++) {
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        status = INT32(attn_context_poll, context);
    }
    ck_assert_int_eq(status, CANCELLED);
}
END_TEST

void add_engine_tests(TCase *tests)
{
    tcase_add_test(tests, an_engine_answers_one_request_and_cancels_another);
    tcase_add_test(tests, a_model_fills_in_the_settings_that_it_was_given);
    tcase_add_loop_test(tests, a_deadline_or_an_interrupt_stops_a_context, 0, 2);
}
