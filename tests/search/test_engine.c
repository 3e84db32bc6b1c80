/* Requests that join and leave an engine, against what each gives alone. */
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "support/trials/requests.h"

enum {
    ORDERS = 24
};

static void assert_cancelled(const struct order *order, const char *cause)
{
    ASSERT_NEAR(order->answers, 1, 0);
    ASSERT_NEAR(order->status, ATTN_CANCELLED, 0);
    ASSERT_THAT(!order->found && strstr(order->message, cause), "it says: %s", order->message);
}

static attn_engine *engine_of(const attn_model *model, int32_t rows, int32_t requests)
{
    DEFAULTS(engine, options);
    options.max_rows = rows;
    options.max_requests = requests;
    return new_engine(model, &options);
}

/* A deadline of a few microseconds stops some steps half way, which are then taken again. */
START_TEST(each_request_has_the_bits_that_it_has_alone)
{
    draw_seed((uint64_t)_i);
    attn_model *model = draw_served_model(_i % SERVED_KINDS);
    struct order *orders = draw_orders(new_context(ATTN_GEMM_DETERMINISTIC, 1), model, ORDERS);
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 1 + _i % 2);
    attn_engine *engine = engine_of(model, DRAW_FROM(3, 12, 160), ORDERS);
    bool is_cancelled[ORDERS] = {false};
    for (int next = 0, pending = 0; next < ORDERS || pending > 0;) {
        for (int arrivals = draw_integer(-2, 3); arrivals > 0 && next < ORDERS; arrivals--)
            ASSERT_OK(submit_order(engine, &orders[next++]));
        int victim = draw_integer(0, 4 * ORDERS);
        if (victim < next) { /* One that has its answer is gone, and must not take another's. */
            is_cancelled[victim] |= !orders[victim].answers;
            attn_engine_cancel(engine, orders[victim].id);
        }
        bool is_hurried = draw_one_in(4);
        ASSERT_OK(attn_context_set_deadline(context, is_hurried ? draw_integer(1, 200) * 1e-6 : 0));
        attn_status status = attn_engine_step(context, engine, 0, &pending);
        ASSERT_THAT(status == ATTN_OK || (is_hurried && status == ATTN_CANCELLED), "%s",
                    attn_last_error());
    }
    for (int i = 0; i < ORDERS; i++) {
        if (is_cancelled[i])
            assert_cancelled(&orders[i], "cancelled");
        else
            assert_as_alone(&orders[i]);
    }
}
END_TEST

START_TEST(a_crowd_that_the_threads_divide_has_those_bits_too)
{
    enum {
        CROWD = 40
    };
    draw_seed((uint64_t)_i);
    attn_model *model = draw_served_model(1);
    struct order *orders = draw_orders(new_context(ATTN_GEMM_DETERMINISTIC, 1), model, CROWD);
    attn_engine *engine = engine_of(model, 160, CROWD);
    for (int i = 0; i < CROWD; i++)
        ASSERT_OK(submit_order(engine, &orders[i]));
    drain(new_context(ATTN_GEMM_DETERMINISTIC, 2 + _i % 2), engine);
    for (int i = 0; i < CROWD; i++)
        assert_as_alone(&orders[i]);
}
END_TEST

struct client {
    attn_engine *engine;
    struct order *orders;
    atomic_int *running;
};

/* It cancels every third of its requests. */
static void *run_client(void *argument)
{
    const struct client *self = argument;
    for (int i = 0; i < ORDERS / 4; i++) {
        while (submit_order(self->engine, &self->orders[i]) == ATTN_QUEUE_FULL)
            sched_yield();
        if (i % 3 == 2)
            attn_engine_cancel(self->engine, self->orders[i].id);
    }
    --*self->running;
    return NULL;
}

START_TEST(any_thread_submits_and_cancels)
{
    draw_seed((uint64_t)_i);
    attn_model *model = draw_served_model(_i % SERVED_KINDS);
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 2);
    struct order *orders = draw_orders(context, model, ORDERS);
    attn_engine *engine = engine_of(model, 12, 6);
    atomic_int running = 4;
    pthread_t threads[4];
    struct client clients[4];
    for (int i = 0; i < 4; i++) {
        clients[i] = (struct client){engine, orders + i * ORDERS / 4, &running};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_client, &clients[i]), 0);
    }
    while (running > 0)
        ASSERT_OK(attn_engine_step(context, engine, 0.001, NULL));
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    drain(context, engine);
    for (int i = 0; i < ORDERS; i++) {
        if (i % 3 == 2 && orders[i].status != ATTN_OK)
            assert_cancelled(&orders[i], "cancelled");
        else
            assert_as_alone(&orders[i]);
    }
}
END_TEST

START_TEST(a_short_request_overtakes_a_long_one)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_engine *engine = new_engine(draw_served_model(1), NULL);
    struct order *slow = plain_order(_i ? 300 : 5, _i ? 1 : 50), *quick = plain_order(5, 1);
    ASSERT_OK(submit_order(engine, slow));
    ASSERT_OK(attn_engine_step(context, engine, 0, NULL));
    ASSERT_OK(submit_order(engine, quick));
    ASSERT_OK(attn_engine_step(context, engine, 0, NULL));
    ck_assert(quick->found && !slow->answers);
    drain(context, engine);
    ck_assert_ptr_nonnull(slow->found);
}
END_TEST

START_TEST(rows_and_memory_bound_what_runs)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_model_options sizes = plain_model_options(256, SERVED_VOCABULARY);
    DEFAULTS(engine, options);
    options.max_rows = _i == 0 ? 1 : options.max_rows;
    options.max_megabytes = _i == 1 ? 1 : options.max_megabytes;
    attn_engine *engine = new_engine(new_model(&sizes), &options);
    for (int i = 0; i < 3; i++)
        ASSERT_OK(submit_order(engine, plain_order(100, 4)));
    ck_assert_int_eq(drain(context, engine), _i == 2 ? 4 : 12);
}
END_TEST

START_TEST(a_full_engine_refuses_at_once)
{
    attn_engine *engine = engine_of(draw_served_model(0), 160, 2);
    struct order *third = plain_order(3, 3);
    ASSERT_OK(submit_order(engine, plain_order(3, 3)));
    ASSERT_OK(submit_order(engine, plain_order(3, 3)));
    ASSERT_STATUS(submit_order(engine, third), ATTN_QUEUE_FULL, "max_requests");
    drain(new_context(ATTN_GEMM_AUTO, 1), engine);
    ck_assert_int_eq(third->answers, 0);
    ASSERT_OK(submit_order(engine, third));
    drain(new_context(ATTN_GEMM_AUTO, 1), engine);
    ck_assert_int_eq(third->answers, 1);
}
END_TEST

START_TEST(a_forced_prefix_is_one_step_and_scores_as_forced)
{
    draw_seed((uint64_t)_i);
    attn_context *context = new_context(ATTN_GEMM_AUTO, 2);
    attn_model *model = draw_served_model(1);
    struct order *order = plain_order(7, 200);
    order->search.flags = ATTN_SEARCH_KEEP_WEIGHTS;
    order->search.prefixes = RANDOM_INTEGERS(4, SERVED_VOCABULARY - 1, 1, 200);
    attn_engine *engine = new_engine(model, NULL);
    ASSERT_OK(submit_order(engine, order));
    ck_assert_int_eq(drain(context, engine), 1);
    attn_batch pair = {.size = sizeof pair,
                       .source = RESHAPE(order->source, 1, 7),
                       .target = order->search.prefixes};
    assert_same_hypothesis(hypothesis_of(order->found, 0, 0),
                           hypothesis_of(score_pairs(context, model, &pair), 0, 0), 1e-4);
}
END_TEST

START_TEST(a_late_request_ends_alone_whether_it_runs_or_waits)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_model_options sizes = plain_model_options(4, SERVED_VOCABULARY);
    attn_engine *engine = engine_of(new_model(&sizes), 1, 9);
    struct order *endless = plain_order(3, INT32_MAX), *waiting = plain_order(3, 3),
                 *last = plain_order(3, 3);
    attn_request first = request_for(endless), second = request_for(waiting);
    first.timeout = 0.02;
    second.timeout = 0.001;
    ASSERT_OK(attn_engine_submit(engine, &first, NULL));
    ASSERT_OK(attn_engine_submit(engine, &second, NULL));
    ASSERT_OK(submit_order(engine, last));
    drain(context, engine);
    assert_cancelled(endless, "time ran out");
    assert_cancelled(waiting, "time ran out");
    ck_assert_ptr_nonnull(last->found);
}
END_TEST

struct spoiler {
    attn_engine *engine;
    const struct order *victim;
};

static int32_t cancel_from_inside(void *user)
{
    struct spoiler *self = user;
    attn_engine_cancel(self->engine, self->victim->id);
    return 0;
}

/* A source that takes seconds is cancelled from inside its encoder's pass, and is answered
 * within that step. */
START_TEST(a_cancellation_does_not_wait_for_the_work_at_hand)
{
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1 + _i);
    attn_model_options sizes = plain_model_options(64, SERVED_VOCABULARY);
    sizes.architecture = ATTN_ARCHITECTURE_TRANSFORMER;
    sizes.score = ATTN_SCORE_SCALED;
    attn_engine *engine = new_engine(new_model(&sizes), NULL);
    struct order *order = plain_order(60000, 1);
    struct spoiler spoiler = {engine, order};
    ASSERT_OK(submit_order(engine, order));
    attn_context_set_interrupt(context, cancel_from_inside, &spoiler);
    ck_assert_int_eq(drain(context, engine), 1);
    assert_cancelled(order, "cancelled");
}
END_TEST

START_TEST(scores_that_are_not_finite_fail_only_their_request)
{
    attn_model_options sizes = plain_model_options(4, SERVED_VOCABULARY);
    attn_model *model = new_model(&sizes);
    attn_tensor *embedding = get_parameter(attn_model_parameters(model), "source_embedding.weight");
    set_element(embedding, 5 * 4L, NAN);
    ASSERT_OK(
        attn_parameters_set(attn_model_parameters(model), "source_embedding.weight", embedding));
    attn_engine *engine = new_engine(model, NULL);
    struct order *bad = plain_order(2, 3), *good = plain_order(2, 3);
    bad->source = INTEGER_VECTOR(5, 3);
    good->source = INTEGER_VECTOR(6, 3);
    ASSERT_OK(submit_order(engine, bad));
    ASSERT_OK(submit_order(engine, good));
    drain(new_context(ATTN_GEMM_AUTO, 1), engine);
    ck_assert_int_eq(bad->status, ATTN_NOT_FINITE);
    ck_assert(isfinite(hypothesis_of(good->found, 0, 0).score));
}
END_TEST

/* The first order's callback submits the others as follow-ups, the second on the same source. */
struct chain {
    struct order *orders;
    attn_engine *engine;
};

static void follow_up(void *user, attn_status status, attn_hypotheses *hypotheses)
{
    const struct chain *self = user;
    answer_order(self->orders, status, hypotheses);
    ASSERT_OK(attn_engine_poll(self->engine));
    for (int i = 1; i < 3; i++) {
        attn_request request = request_for(&self->orders[i]);
        request.flags = ATTN_REQUEST_FOLLOW_UP | (i == 1 ? ATTN_REQUEST_SAME_SOURCE : 0);
        request.source = i == 1 ? NULL : request.source;
        ASSERT_OK(attn_engine_submit(self->engine, &request, &self->orders[i].id));
        ck_assert_int_eq(self->orders[i].id, self->orders->id);
    }
}

START_TEST(follow_ups_share_an_id_a_place_and_maybe_a_source)
{
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 1);
    attn_model *model = draw_served_model(_i % SERVED_KINDS);
    struct chain chain = {draw_orders(context, model, 3), engine_of(model, 160, 1)};
    struct order *orders = chain.orders;
    orders[0].source = INTEGER_VECTOR(9, 8, 7, 3);
    attn_batch batch = {.size = sizeof batch, .source = RESHAPE(orders[0].source, 1, 4)};
    orders[1].alone = translate(context, model, &batch, &orders[1].search);
    attn_request request = request_for(orders);
    request.done = follow_up;
    request.user = &chain;
    ASSERT_OK(attn_engine_submit(chain.engine, &request, &orders->id));
    while (!orders->answers)
        ASSERT_OK(attn_engine_step(context, chain.engine, 0, NULL));
    ASSERT_STATUS(submit_order(chain.engine, plain_order(1, 1)), ATTN_QUEUE_FULL, "");
    if (_i >= SERVED_KINDS)
        attn_engine_cancel(chain.engine, orders->id);
    drain(context, chain.engine);
    for (int i = 1; i < 3; i++) {
        if (_i >= SERVED_KINDS)
            assert_cancelled(&orders[i], "cancelled");
        else
            assert_as_alone(&orders[i]);
    }
}
END_TEST

START_TEST(freeing_an_engine_answers_what_is_left)
{
    DEFAULTS(engine, options);
    options.max_rows = 1;
    attn_engine *engine;
    ASSERT_OK(attn_engine_create(draw_served_model(1), &options, &engine));
    struct order *running = plain_order(3, 9), *waiting = plain_order(3, 9);
    ASSERT_OK(submit_order(engine, running));
    ASSERT_OK(submit_order(engine, waiting));
    ASSERT_OK(attn_engine_step(new_context(ATTN_GEMM_AUTO, 1), engine, 0, NULL));
    attn_engine_free(engine);
    assert_cancelled(running, "cancelled");
    assert_cancelled(waiting, "cancelled");
}
END_TEST

START_TEST(an_empty_source_has_an_empty_translation)
{
    attn_batch batch = {.size = sizeof batch,
                        .source = RANDOM_INTEGERS(4, 9, 2, 3),
                        .source_lengths = INTEGER_VECTOR(0, 3)};
    const attn_hypotheses *found =
        translate(new_context(ATTN_GEMM_AUTO, 1), draw_served_model(_i), &batch, NULL);
    ck_assert_int_eq(attn_hypotheses_count(found, 0), 1);
    ck_assert_int_eq(hypothesis_of(found, 0, 0).length, 0);
    ck_assert_int_eq(hypothesis_of(found, 0, 0).flags, 0);
    ck_assert_int_gt(hypothesis_of(found, 1, 0).length, 0);
}
END_TEST

void add_tests(void)
{
    add_loop_test(each_request_has_the_bits_that_it_has_alone, 30);
    add_loop_test(a_crowd_that_the_threads_divide_has_those_bits_too, 4);
    add_loop_test(any_thread_submits_and_cancels, 9);
    add_loop_test(a_short_request_overtakes_a_long_one, 2);
    add_loop_test(rows_and_memory_bound_what_runs, 3);
    add_test(a_full_engine_refuses_at_once);
    add_loop_test(a_forced_prefix_is_one_step_and_scores_as_forced, 12);
    add_test(a_late_request_ends_alone_whether_it_runs_or_waits);
    add_loop_test(a_cancellation_does_not_wait_for_the_work_at_hand, 2);
    add_test(scores_that_are_not_finite_fail_only_their_request);
    add_loop_test(follow_ups_share_an_id_a_place_and_maybe_a_source, 2 * SERVED_KINDS);
    add_test(freeing_an_engine_answers_what_is_left);
    add_loop_test(an_empty_source_has_an_empty_translation, SERVED_KINDS);
}
