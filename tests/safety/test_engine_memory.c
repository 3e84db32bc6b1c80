/* An engine's memory: when it runs out, and over many requests. */
#include "allocations.h"
#include "support/trials/requests.h"

enum {
    ORDERS = 5
};

/* Returns how many requests failed. */
static int serve(attn_context *context, const attn_model *model, struct order *orders)
{
    attn_engine *engine;
    if (attn_engine_create(model, NULL, &engine) != ATTN_OK)
        return 1;
    for (struct order *order = orders; order < orders + ORDERS; order++) {
        order->answers = 0;
        attn_status status = submit_order(engine, order);
        if (status != ATTN_OK)
            answer_order(order, status, NULL);
        ASSERT_OK(attn_engine_step(context, engine, 0, NULL));
    }
    drain(context, engine);
    attn_engine_free(engine);
    int failures = 0;
    for (struct order *order = orders; order < orders + ORDERS; order++) {
        if (order->status == ATTN_OUT_OF_MEMORY && order->answers == 1 && *order->message)
            failures++;
        else
            assert_as_alone(order);
        answer_order(order, ATTN_OK, NULL);
    }
    return failures;
}

START_TEST(a_failed_allocation_costs_at_most_one_request)
{
    draw_seed((uint64_t)_i);
    attn_model *model = draw_served_model(_i % SERVED_KINDS);
    struct order *orders = draw_orders(new_context(ATTN_GEMM_DETERMINISTIC, 1), model, ORDERS);
    int64_t blocks = current_usage().blocks;
    int failures = 0;
    for (int64_t skipped = 0, refused = true; refused; skipped++) {
        size_t mark = test_mark();
        attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 1);
        describe_case("allocation %d refused", (int)skipped);
        refuse_requests(skipped, 1);
        int failed = serve(context, model, orders);
        refused = stop_refusing();
        test_rewind(mark);
        ASSERT_THAT(failed <= refused, "%d requests failed", failed);
        ASSERT_NEAR(current_usage().blocks, blocks, 0);
        failures += failed;
    }
    ck_assert_int_gt(failures, ORDERS);
}
END_TEST

static void count_answer(void *user, attn_status status, attn_hypotheses *hypotheses)
{
    ((int *)user)[status == ATTN_CANCELLED]++;
    attn_hypotheses_free(hypotheses);
}

START_TEST(memory_is_flat_over_many_requests)
{
    const int total = 100000;
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_model_options sizes = plain_model_options(4, SERVED_VOCABULARY);
    sizes.architecture = ATTN_ARCHITECTURE_TRANSFORMER;
    sizes.score = ATTN_SCORE_SCALED;
    attn_engine *engine = new_engine(new_model(&sizes), NULL);
    struct order *order = plain_order(4, 3);
    order->search.beam = 2;
    int answers[2] = {0};
    attn_request request = request_for(order);
    request.done = count_answer;
    request.user = answers;
    int64_t early_peak = 0;
    int64_t idle_bytes = 0;
    for (int i = 1; i <= total; i++) {
        ASSERT_OK(attn_engine_submit(engine, &request, &order->id));
        if (i % 8 == 0)
            ASSERT_OK(attn_engine_step(context, engine, 0, NULL));
        if (i % 3 == 0)
            attn_engine_cancel(engine, order->id - 2);
        if (i == 1000) {
            drain(context, engine);
            struct usage usage = current_usage();
            early_peak = usage.peak_bytes;
            idle_bytes = usage.bytes;
        }
    }
    drain(context, engine);
    struct usage usage = current_usage();
    ck_assert_int_eq(answers[0] + answers[1], total);
    ASSERT_NEAR(answers[1], total / 3.0, 2);
    ck_assert_int_le(usage.peak_bytes, early_peak * 11 / 10);
    ck_assert_int_le(usage.bytes, idle_bytes * 11 / 10);
}
END_TEST

/* Hypotheses that are dropped give their keys and values back, so a beam takes little more than its
 * best hypothesis does. */
START_TEST(memory_follows_the_live_hypotheses)
{
    const int beam = 16, length = 300, token_bytes = 2 * 256 * (int)sizeof(float);
    attn_context *context = new_context(ATTN_GEMM_AUTO, 1);
    attn_model_options sizes = plain_model_options(256, SERVED_VOCABULARY);
    sizes.architecture = ATTN_ARCHITECTURE_TRANSFORMER;
    sizes.score = ATTN_SCORE_SCALED;
    attn_engine *engine = new_engine(new_model(&sizes), NULL);
    struct order *order = plain_order(4, length);
    order->search.beam = beam;
    int64_t before = current_usage().bytes;
    ASSERT_OK(submit_order(engine, order));
    drain(context, engine);
    ck_assert_int_lt(current_usage().peak_bytes - before, beam * length * token_bytes / 2);
}
END_TEST

void add_tests(void)
{
    add_loop_test(a_failed_allocation_costs_at_most_one_request, 2 * SERVED_KINDS);
    add_test(memory_is_flat_over_many_requests);
    add_test(memory_follows_the_live_hypotheses);
}
