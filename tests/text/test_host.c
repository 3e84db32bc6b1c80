/* The library as a guest: short of memory, on several threads, across fork(), in any locale. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unicode/uloc.h>
#include <unistd.h>

#include "scarcity.h"
#include "support/locales.h"
#include "toy.h"

enum {
    SUMMARY = 4 * TOY_TEXT
};

static const char *const sources[] = {"BIRDS EAT FISH. Men <b>see</b> Иван, ｒice 👍.", "e\u0301"};
static const char *const targets[] = {"Chats", "riz"};
static const attn_translator *reverse; /* For aligning, in the tests that set it. */

static int32_t ignore(void *user, int32_t item, const void *text, size_t size)
{
    (void)user, (void)item, (void)text, (void)size;
    return 0;
}

/* Goes through every rule, and sums up the results as text. */
static attn_status work(attn_context *context, const attn_translator *translator,
                        char summary[SUMMARY])
{
    attn_search_options search = {.size = sizeof search};
    attn_text_options options = {.size = sizeof options};
    (void)attn_text_search_options(translator, &search, sizeof search);
    (void)attn_text_options_init(&options, sizeof options);
    search.beam = 2;
    search.max_length = 4;
    search.max_length_ratio = 0;
    options.flags = ATTN_TEXT_WEIGHTS | ATTN_TEXT_LINKS;
    options.search = &search;
    options.stream = ignore;
    attn_texts texts = {sizeof texts, COUNT_OF(sources), sources, targets, NULL, NULL};
    attn_text_results *results[2] = {NULL};
    attn_status status = attn_text_translate(context, translator, &texts, &options, &results[0]);
    if (status == ATTN_OK)
        status = attn_text_align(context, translator, reverse, &texts, &options, &results[1]);
    attn_text_result best = {.size = sizeof best};
    attn_text_result pair = {.size = sizeof pair};
    if (status == ATTN_OK && !attn_text_results_get(results[0], 0, 0, &best) &&
        !attn_text_results_get(results[1], 0, 0, &pair))
        (void)snprintf(summary, SUMMARY, "%s %u %d %ld %ld", best.text, best.flags,
                       best.source_length, (long)(1e6 * best.score), (long)(1e6 * pair.score));
    attn_text_results_free(results[0]);
    attn_text_results_free(results[1]);
    return status;
}

START_TEST(each_allocation_of_a_call_may_fail)
{
    attn_translator *translator = toy_translator(toy_model(_i ? "unigram" : "bpe", !_i));
    attn_context *context = toy_context();
    reverse = _i ? toy_translator(toy_model("word", false)) : NULL;
    char expected[SUMMARY];
    TEXT_OK(work(context, translator, expected));
    int64_t count = 0;
    for (bool refused = true; refused; count++) {
        char found[SUMMARY];
        int64_t before = live_blocks();
        refuse_after(count);
        attn_status status = work(context, translator, found);
        refused = stop_refusing();
        describe_case("allocation %lld", (long long)count);
        if (status == ATTN_OK) /* A sort can do without its buffer. */
            ASSERT_THAT(strcmp(found, expected) == 0, "%s, and not %s", found, expected);
        else
            ASSERT_TEXT(status, ATTN_OUT_OF_MEMORY, "memory");
        ASSERT_THAT(live_blocks() == before, "a leak");
    }
    reverse = NULL;
    ck_assert_int_gt(count, 100);
}
END_TEST

START_TEST(each_allocation_of_a_translator_may_fail)
{
    attn_model *model = toy_model("word", true);
    int64_t count = 0;
    for (bool refused = true; refused; count++) {
        attn_translator *translator = NULL;
        int64_t before = live_blocks();
        refuse_after(count);
        attn_status status = attn_translator_create(model, &translator);
        refused = stop_refusing();
        describe_case("allocation %lld", (long long)count);
        ASSERT_TEXT(status, refused ? ATTN_OUT_OF_MEMORY : ATTN_OK, "memory");
        attn_translator_free(translator);
        ASSERT_THAT(live_blocks() == before, "a leak");
    }
    ck_assert_int_gt(count, 100);
}
END_TEST

struct worker {
    pthread_t thread;
    attn_context *context;
    const attn_translator *translator;
    const char *expected;
    atomic_int *stopping;
    int wrong;
};

static void *keep_working(void *argument)
{
    struct worker *self = argument;
    for (int round = 0; round < 30 || !*self->stopping; round++) {
        char found[SUMMARY];
        self->wrong += work(self->context, self->translator, found) != ATTN_OK ||
                       strcmp(found, self->expected) != 0;
    }
    return NULL;
}

static bool works_in_a_child(attn_context *context, const attn_translator *translator,
                             const char *expected)
{
    pid_t child = fork();
    if (child == 0) {
        char found[SUMMARY];
        (void)alarm(60);
        _exit(work(context, translator, found) != ATTN_OK || strcmp(found, expected) != 0);
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

START_TEST(threads_and_forked_children_share_a_translator)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    const int forks = 0; /* A sanitizer's allocator may be locked at the fork. */
#else
    const int forks = 20;
#endif
    attn_translator *translator = toy_translator(toy_model("bpe", true));
    attn_context *context = toy_context();
    char expected[SUMMARY];
    TEXT_OK(work(context, translator, expected));
    atomic_int stopping = 0;
    struct worker workers[3];
    for (int i = 0; i < COUNT_OF(workers); i++) {
        workers[i] = (struct worker){.context = toy_context(), translator, expected, &stopping, 0};
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, keep_working, &workers[i]), 0);
    }
    int wrong = 0;
    for (int i = 0; i < forks; i++)
        wrong += !works_in_a_child(context, translator, expected);
    stopping = 1;
    for (int i = 0; i < COUNT_OF(workers); i++) {
        (void)pthread_join(workers[i].thread, NULL);
        wrong += workers[i].wrong;
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

/* Turkish lowers I to a dotless letter, and Greek ends a sentence at a semicolon. */
START_TEST(the_hosts_locales_change_nothing)
{
    static const char *const names[] = {"tr_TR", "el_GR"};
    attn_model *model = toy_model("bpe", true);
    attn_context *context = toy_context();
    char expected[SUMMARY];
    char found[SUMMARY];
    TEXT_OK(work(context, toy_translator(model), expected));
    use_locale(TURKISH);
    UErrorCode status = U_ZERO_ERROR;
    uloc_setDefault(names[_i], &status);
    TEXT_OK(work(context, toy_translator(model), found));
    ck_assert_str_eq(uloc_getDefault(), names[_i]);
    uloc_setDefault(NULL, &status);
    ck_assert_str_eq(found, expected);
}
END_TEST

START_TEST(handles_are_freed_in_any_order)
{
    size_t mark = test_mark();
    attn_translator *translator = NULL;
    TEXT_OK(attn_translator_create(toy_model("bpe", true), &translator));
    test_rewind(mark); /* This frees the model. */
    attn_texts texts = {sizeof texts, 1, targets, targets, NULL, NULL};
    attn_text_results *results = NULL;
    TEXT_OK(attn_text_score(toy_context(), translator, &texts, NULL, &results));
    attn_translator_free(translator);
    ck_assert_str_eq(result_at(results, 0, 0).text, targets[0]);
    attn_text_results_free(results);
}
END_TEST

void add_tests(void)
{
    add_loop_test(each_allocation_of_a_call_may_fail, 2);
    add_test(each_allocation_of_a_translator_may_fail);
    add_test(threads_and_forked_children_share_a_translator);
    add_loop_test(the_hosts_locales_change_nothing, 2);
    add_test(handles_are_freed_in_any_order);
}
