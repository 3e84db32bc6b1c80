#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "support/trials/model.h"

START_TEST(a_cancelled_context_refuses_calls_until_resumed)
{
    attn_context *context = start_case(_i);
    struct trial *trial = trial_makers[_i](context, SMALL);
    ASSERT_OK(run_trial(trial, context));
    attn_context_cancel(context);
    ASSERT_STATUS(trial->backward(trial, context), ATTN_CANCELLED, "cancelled");
    ASSERT_STATUS(trial->forward(trial, context), ATTN_CANCELLED, "cancelled");
    attn_context_resume(context);
    ASSERT_OK(run_trial(trial, context));
}
END_TEST

static void *cancel_soon(void *context)
{
    usleep(50000);
    attn_context_cancel(context);
    return NULL;
}

/* These calls would run for hours, so the test can only end by their being cancelled. */
static attn_status endless_attention(attn_context *context, int32_t score)
{
    DEFAULTS(attention, options);
    options.score = score;
    options.query_dim = 1;
    attn_attention_args args = {
        .size = sizeof args, .queries = ZEROS(4000000, 1), .output = ZEROS(4000000, 1)};
    return attn_attention_forward(context, new_attention(&options), &args);
}

static attn_status endless_translation(attn_context *context)
{
    attn_model_options sizes = plain_model_options(200, 3000);
    attn_model *model;
    ASSERT_OK(attn_model_create(&sizes, &model));
    attn_batch batch = draw_batch(&sizes, 1, 3);
    DEFAULTS(search, options);
    options.beam = 500;
    options.min_length = options.max_length = 60000;
    attn_hypotheses *found;
    attn_status status = attn_model_translate(context, model, &batch, &options, &found);
    attn_model_free(model);
    return status;
}

START_TEST(another_thread_ends_a_running_call)
{
    attn_context *context = new_context(_i % GEMM_MODES, 1 + _i % 2);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, cancel_soon, context), 0);
    attn_status status = _i / GEMM_MODES == 0   ? endless_attention(context, ATTN_SCORE_SCALED)
                         : _i / GEMM_MODES == 1 ? endless_attention(context, ATTN_SCORE_ADDITIVE)
                                                : endless_translation(context);
    pthread_join(thread, NULL);
    ASSERT_STATUS(status, ATTN_CANCELLED, "cancelled");
    attn_context_resume(context);
    check_trial(attention_trial(context, LARGE), context);
}
END_TEST

/* The calling thread soon ends its sentences. The other's first would take hours. */
START_TEST(a_deadline_ends_another_threads_long_task)
{
    enum {
        LONG = 1000000
    };
    attn_model_options sizes = plain_model_options(4, 6);
    sizes.architecture = ATTN_ARCHITECTURE_TRANSFORMER;
    sizes.score = ATTN_SCORE_SCALED;
    sizes.heads = sizes.encoder_layers = sizes.decoder_layers = 1;
    sizes.feed_forward_dim = 4;
    const attn_model *model = new_model(&sizes);
    attn_batch pairs = {.size = sizeof pairs,
                        .source = new_tensor(ATTN_INT32, SHAPE(4, LONG)),
                        .source_lengths = INTEGER_VECTOR(3000, 3000, LONG, 1),
                        .target = new_tensor(ATTN_INT32, SHAPE(4, 1))};
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 2);
    ASSERT_OK(attn_context_set_deadline(context, 1.5));
    attn_hypotheses *scored;
    ASSERT_STATUS(attn_model_score(context, model, &pairs, &scored), ATTN_CANCELLED, "time");
}
END_TEST

struct intruder {
    attn_context *context;
    bool refused;
};

static attn_status empty_product(attn_context *context)
{
    attn_tensor empty;
    attn_tensor_2d(&empty, ATTN_FLOAT32, NULL, 0, 0);
    return attn_gemm(context, 1, &empty, &empty, 0, &empty);
}

static void *intrude(void *job)
{
    struct intruder *intruder = job;
    attn_status status;
    while ((status = empty_product(intruder->context)) == ATTN_OK)
        usleep(10000);
    intruder->refused = status == ATTN_INVALID_ARGUMENT && strstr(attn_last_error(), "in use");
    attn_context_cancel(intruder->context);
    return NULL;
}

START_TEST(a_context_in_use_refuses_a_second_call)
{
    struct intruder intruder = {.context = new_context(ATTN_GEMM_AUTO, 1)};
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, intrude, &intruder), 0);
    attn_status status;
    do /* This call may be the second too. */
        status = endless_attention(intruder.context, ATTN_SCORE_SCALED);
    while (status == ATTN_INVALID_ARGUMENT);
    pthread_join(thread, NULL);
    ASSERT_STATUS(status, ATTN_CANCELLED, "cancelled");
    ck_assert(intruder.refused);
}
END_TEST

static attn_context *_Atomic interrupted;

static void on_alarm(int number)
{
    (void)number;
    attn_context_cancel(interrupted);
}

static void cancel_by_signal_after(attn_context *context, long microseconds)
{
    interrupted = context;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL,
              &(struct itimerval){.it_value = {microseconds / 1000000, microseconds % 1000000}},
              NULL);
}

static attn_model *same_model(attn_model_options *options)
{
    draw_seed(1);
    *options = plain_model_options(48, 700);
    return new_model(options);
}

/* The signal comes later on each try, and so lands all over the step, until one is let finish. */
START_TEST(steps_cancelled_by_a_signal_change_nothing)
{
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 2);
    attn_model_options options;
    attn_model *model = same_model(&options), *undisturbed = same_model(&options);
    DEFAULTS(trainer, training);
    training.readout_dropout = 0.25F;
    attn_trainer *trainer = new_trainer(model, &training),
                 *other = new_trainer(undisturbed, &training);
    int cancelled = 0;
    for (int update = 0; update < 5; update++) {
        attn_batch batch = draw_batch(&options, 12, 8);
        ASSERT_OK(attn_trainer_step(context, other, &batch, NULL));
        attn_status status = ATTN_CANCELLED;
        for (long delay = 10 + update; status == ATTN_CANCELLED; delay += delay / 5) {
            cancel_by_signal_after(context, delay);
            status = attn_trainer_step(context, trainer, &batch, NULL);
            cancel_by_signal_after(NULL, 0);
            attn_context_resume(context);
            cancelled += status == ATTN_CANCELLED;
        }
        ASSERT_OK(status);
    }
    ck_assert_int_gt(cancelled, 0);
    ck_assert_int_eq(attn_trainer_updates(trainer), 5);
    ASSERT_IDENTICAL(all_parameters(attn_model_parameters(model)),
                     all_parameters(attn_model_parameters(undisturbed)));
}
END_TEST

void add_tests(void)
{
    add_loop_test(a_cancelled_context_refuses_calls_until_resumed, TRIAL_KINDS);
    add_loop_test(another_thread_ends_a_running_call, 3 * GEMM_MODES);
    add_test(a_deadline_ends_another_threads_long_task);
    add_test(a_context_in_use_refuses_a_second_call);
    add_test(steps_cancelled_by_a_signal_change_nothing);
}
