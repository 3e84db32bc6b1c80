/* Requests on strings, which join and leave an engine. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "toy.h"

struct setup {
    attn_context *context;
    attn_translator *translator;
    attn_engine *engine;
    attn_text_options options;
    int ended;
};

struct outcome {
    struct setup *setup;
    int64_t id;
    int calls, place; /* Among those that have ended. */
    attn_status status;
    attn_text_results *results;
    char message[256], streamed[16 * TOY_TEXT];
    size_t size;
};

static void free_engine(void *engine)
{
    attn_engine_free(engine);
}

static struct setup *set_up(const attn_model *model, int32_t max_requests)
{
    struct setup *setup = test_allocate(1, sizeof *setup);
    attn_engine_options options;
    ASSERT_OK(attn_engine_options_init(&options, sizeof options));
    options.max_requests = max_requests;
    ASSERT_OK(attn_engine_create(model, &options, &setup->engine));
    at_test_end(free_engine, setup->engine);
    setup->context = toy_context();
    setup->translator = toy_translator(model);
    TEXT_OK(attn_text_options_init(&setup->options, sizeof setup->options));
    return setup;
}

static void done(void *user, attn_status status, attn_text_results *results)
{
    struct outcome *outcome = user;
    outcome->calls++;
    outcome->place = outcome->setup->ended++;
    outcome->status = status;
    outcome->results = results;
    if (status != ATTN_OK)
        (void)snprintf(outcome->message, sizeof outcome->message, "%s", attn_text_last_error());
}

static int32_t receive(void *user, int32_t item, const void *text, size_t size)
{
    struct outcome *outcome = user;
    if (item != 0 || outcome->size + size >= sizeof outcome->streamed)
        return 1;
    memcpy(outcome->streamed + outcome->size, text, size);
    outcome->size += size;
    return 0;
}

static void free_outcome(void *outcome)
{
    attn_text_results_free(((struct outcome *)outcome)->results);
}

static attn_status try_submit(struct setup *setup, const char *source, size_t size,
                              struct outcome **made)
{
    struct outcome *outcome = *made = test_allocate(1, sizeof *outcome);
    at_test_end(free_outcome, outcome);
    outcome->setup = setup;
    attn_text_options options = setup->options;
    options.user = outcome;
    attn_text_request request = {sizeof request, 0, source, size, NULL, 0, &options, done, outcome};
    return attn_text_submit(setup->engine, setup->translator, &request, &outcome->id);
}

static struct outcome *submit(struct setup *setup, const char *source)
{
    struct outcome *outcome = NULL;
    TEXT_OK(try_submit(setup, source, strlen(source), &outcome));
    return outcome;
}

static void drain(const struct setup *setup)
{
    for (int32_t pending = 1; pending;)
        ASSERT_OK(attn_engine_step(setup->context, setup->engine, 0, &pending));
}

static const char *text_of(const struct outcome *outcome)
{
    ASSERT_THAT(outcome->calls == 1 && outcome->status == ATTN_OK, "%s", outcome->message);
    return result_at(outcome->results, 0, 0).text;
}

static char *repeated(const char *text, int times)
{
    size_t size = strlen(text);
    char *all = test_allocate(times + 1, size);
    for (int i = 0; i < times; i++)
        memcpy(all + i * size, text, size + 1);
    return all;
}

static void assert_as_alone(const struct setup *setup, const struct outcome *outcome,
                            const char *source, size_t size, const attn_text_options *options)
{
    attn_texts texts = {sizeof texts, 1, &source, NULL, &size, NULL};
    attn_text_results *results = NULL;
    TEXT_OK(attn_text_translate(setup->context, setup->translator, &texts, options, &results));
    attn_text_result alone = result_at(results, 0, 0);
    attn_text_result found = result_at(outcome->results, 0, 0);
    ck_assert(found.flags == alone.flags && found.score == alone.score);
    ck_assert(found.text_size == alone.text_size && outcome->size == alone.text_size);
    ck_assert_mem_eq(found.text, alone.text, alone.text_size);
    ck_assert_mem_eq(outcome->streamed, alone.text, alone.text_size);
    attn_text_results_free(results);
}

START_TEST(each_request_gets_what_it_would_alone)
{
    enum {
        COUNT = 60
    };
    struct setup *setup = set_up(_i ? toy_model("bpe", true) : toy_trained(), COUNT);
    char(*sources)[TOY_TEXT] = test_allocate(COUNT, TOY_TEXT);
    size_t sizes[COUNT];
    attn_search_options searches[COUNT];
    attn_text_options options[COUNT];
    struct outcome *outcomes[COUNT];
    bool is_cancelled[COUNT] = {false};
    draw_seed((uint64_t)_i);
    for (int i = 0; i < COUNT; i++) {
        TEXT_OK(attn_text_search_options(setup->translator, &searches[i], sizeof *searches));
        searches[i].beam = draw_integer(1, 3);
        searches[i].max_length = draw_integer(1, 12);
        setup->options.search = &searches[i];
        setup->options.batch = draw_integer(1, 3);
        setup->options.flags = draw_one_in(3) ? ATTN_TEXT_GENERATE : 0;
        setup->options.stream = NULL;
        options[i] = setup->options;
        setup->options.stream = receive;
        sizes[i] = awkward_text(sources[i]);
        TEXT_OK(try_submit(setup, sources[i], sizes[i], &outcomes[i]));
        for (int steps = draw_integer(0, 2); steps > 0; steps--)
            ASSERT_OK(attn_engine_step(setup->context, setup->engine, 0, NULL));
        int other = draw_integer(i < 3 ? 0 : i - 3, i);
        if (draw_one_in(4)) {
            is_cancelled[other] = is_cancelled[other] || !outcomes[other]->calls;
            attn_engine_cancel(setup->engine, outcomes[other]->id);
        }
    }
    drain(setup);
    for (int i = 0; i < COUNT; i++) {
        describe_case("request %d: %s", i, sources[i]);
        ck_assert_int_eq(outcomes[i]->calls, 1);
        ck_assert_int_eq(outcomes[i]->status, is_cancelled[i] ? ATTN_CANCELLED : ATTN_OK);
        if (!is_cancelled[i])
            assert_as_alone(setup, outcomes[i], sources[i], sizes[i], &options[i]);
    }
}
END_TEST

START_TEST(a_failure_touches_no_other_request)
{
    struct setup *setup = set_up(toy_trained(), 4);
    struct outcome *refused = NULL;
    setup->options.batch = 0;
    ASSERT_TEXT(try_submit(setup, "", 0, &refused), ATTN_INVALID_ARGUMENT, "batch");
    setup->options.batch = 1;
    struct outcome *damaged = submit(setup, "Dogs \xff");
    struct outcome *huge = submit(setup, repeated("abcdefghij", 100000));
    struct outcome *good = submit(setup, "Dogs eat rice.\n\n  Men see fish.");
    setup->options.timeout = 1e-6F;
    struct outcome *late = submit(setup, "Dogs eat rice.");
    ASSERT_TEXT(try_submit(setup, "", 0, &refused), ATTN_QUEUE_FULL, "");
    drain(setup);
    ck_assert(damaged->status == ATTN_INVALID_ARGUMENT && !damaged->results);
    ck_assert_ptr_nonnull(strstr(damaged->message, "source: not valid UTF-8"));
    ck_assert_ptr_nonnull(strstr(huge->message, "source: 1000000 bytes"));
    ck_assert(late->status == ATTN_CANCELLED && !refused->calls);
    ck_assert_str_eq(text_of(good), "Chiens mangent riz.\n\n  Hommes voient poisson.");
}
END_TEST

START_TEST(a_short_request_overtakes_a_long_one)
{
    struct setup *setup = set_up(toy_trained(), 2);
    setup->options.flags = ATTN_TEXT_WEIGHTS;
    setup->options.batch = 8;
    struct outcome *slow = submit(setup, repeated("Dogs eat rice. ", 1000));
    ASSERT_OK(attn_engine_step(setup->context, setup->engine, 0, NULL));
    struct outcome *quick = submit(setup, "Men see fish.");
    drain(setup);
    ck_assert(quick->place == 0 && result_at(quick->results, 0, 0).weights);
    char *expected = repeated("Chiens mangent riz. ", 1000);
    expected[strlen(expected) - 1] = '\0';
    ck_assert(strcmp(text_of(slow), expected) == 0 && !result_at(slow->results, 0, 0).weights);
}
END_TEST

static int32_t stop_the_context(void *user, int32_t item, const void *text, size_t size)
{
    attn_context_cancel(((struct outcome *)user)->setup->context);
    return receive(user, item, text, size);
}

START_TEST(a_stopped_context_only_puts_requests_off)
{
    struct setup *setup = set_up(toy_trained(), 2);
    setup->options.stream = stop_the_context;
    struct outcome *first = submit(setup, "👍");
    struct outcome *second = submit(setup, "Dogs eat rice. Men see fish.");
    int stops = 0;
    while (!second->calls) {
        if (attn_engine_step(setup->context, setup->engine, 0, NULL) == ATTN_CANCELLED) {
            attn_context_resume(setup->context);
            stops++;
        }
    }
    ck_assert_int_gt(stops, 0);
    ck_assert_str_eq(text_of(first), "👍");
    ck_assert_str_eq(text_of(second), "Chiens mangent riz. Hommes voient poisson.");
    ck_assert_str_eq(second->streamed, text_of(second));
}
END_TEST

START_TEST(a_request_keeps_its_own_copies)
{
    struct setup *setup = set_up(toy_trained(), 1);
    char source[] = "eat rice.";
    char prefix[] = "Dogs";
    TEXT_OK(attn_translator_create(toy_trained(), &setup->translator));
    setup->options.source_prefix = prefix;
    struct outcome *outcome = submit(setup, source);
    source[0] = prefix[0] = '?';
    attn_translator_free(setup->translator);
    drain(setup);
    ck_assert_str_eq(text_of(outcome), "Chiens mangent riz.");

    setup->translator = toy_translator(toy_model("bpe", true));
    ASSERT_TEXT(try_submit(setup, "", 0, &outcome), ATTN_INVALID_ARGUMENT, "not the translator's");
}
END_TEST

/* By the processor's time, which other programs do not add to. */
START_TEST(a_timeout_ends_any_call_at_once)
{
    struct setup *setup = set_up(toy_trained(), 1);
    const char *text = repeated(_i % 2 ? "RED CAT DOG. " : "abcdefghij", 150000);
    attn_texts texts = {sizeof texts, 1, &text, _i < 2 ? NULL : &text, NULL, NULL};
    attn_text_options *options = &setup->options;
    attn_text_results *results = NULL;
    options->max_tokens = 0;
    options->timeout = 0.02F;
    clock_t start = clock();
    attn_status status =
        _i < 4
            ? (_i < 2 ? attn_text_translate : attn_text_score)(setup->context, setup->translator,
                                                               &texts, options, &results)
            : attn_text_align(setup->context, setup->translator, NULL, &texts, options, &results);
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    ASSERT_TEXT(status, ATTN_CANCELLED, "");
    ASSERT_THAT(seconds < 0.5, "%g seconds", seconds);
    ASSERT_OK(attn_context_poll(setup->context));
}
END_TEST

void add_tests(void)
{
    add_loop_test(each_request_gets_what_it_would_alone, 2);
    add_test(a_failure_touches_no_other_request);
    add_test(a_short_request_overtakes_a_long_one);
    add_test(a_stopped_context_only_puts_requests_off);
    add_test(a_request_keeps_its_own_copies);
    add_loop_test(a_timeout_ends_any_call_at_once, 6);
}
