/* Each errand in a host that forks, has threads, or has a locale. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/fixtures.h"
#include "support/locales.h"
#include "support/sanitizers.h"

static const struct trip *usual_trip(enum errand errand, const char *fixtures)
{
    struct trip *trip = new_trip(fixtures);
    assert_done(errand, run_errand(errand, trip), trip);
    return trip;
}

static pid_t child;
static const char *childs_scratch;

static void fork_midway(struct trip *trip)
{
    child = fork();
    if (child == 0) {
        (void)alarm(300); /* A child that hangs must not outlive the test. */
        trip->scratch = childs_scratch;
    }
}

START_TEST(both_sides_of_a_fork_finish_the_work_in_hand)
{
    if (UNDER_THREAD_SANITIZER)
        SKIP("ThreadSanitizer cannot start threads in a forked child");
    const char *fixtures = new_fixtures();
    for (int errand = 0; errand < ERRANDS; errand++) {
        const struct trip *usual = usual_trip(errand, fixtures);
        struct trip *trip = new_trip(fixtures);
        trip->threads = getenv("ATTN_TEST_QEMU") ? 1 : 2; /* Its children cannot start threads. */
        trip->midway = fork_midway;
        childs_scratch = new_folder();
        child = -1;
        attn_status status = run_errand(errand, trip);
        if (child == 0)
            _exit(status != ATTN_OK || strcmp(trip->report, usual->report) != 0);
        int outcome = -1;
        ck_assert(child > 0 && waitpid(child, &outcome, 0) == child);
        ASSERT_THAT(outcome == 0, "errand %d: the child's status is %d", errand, outcome);
        assert_done(errand, status, trip);
        ck_assert_str_eq(trip->report, usual->report);
    }
}
END_TEST

static enum errand shared_errand;

static void *run_shared_errand(void *trip)
{
    (void)run_errand(shared_errand, trip);
    return NULL;
}

START_TEST(threads_do_the_same_work_at_once)
{
    const char *fixtures = new_fixtures();
    for (shared_errand = 0; shared_errand < ERRANDS; shared_errand++) {
        struct trip *trips[] = {new_trip(fixtures), new_trip(fixtures)};
        pthread_t threads[COUNT_OF(trips)];
        for (int i = 0; i < COUNT_OF(trips); i++) {
            trips[i]->threads = 1 + i;
            ck_assert_int_eq(pthread_create(&threads[i], NULL, run_shared_errand, trips[i]), 0);
        }
        for (int i = 0; i < COUNT_OF(trips); i++)
            ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
        const struct trip *usual = usual_trip(shared_errand, fixtures);
        for (int i = 0; i < COUNT_OF(trips); i++) {
            ck_assert_str_eq(trips[i]->error, "");
            ck_assert_str_eq(trips[i]->report, usual->report);
        }
    }
}
END_TEST

static void assert_same_in_locale(enum test_locale locale)
{
    const char *fixtures = new_fixtures();
    const struct trip *usual[ERRANDS];
    for (int errand = 0; errand < ERRANDS; errand++)
        usual[errand] = usual_trip(errand, fixtures);
    use_locale(locale);
    for (int errand = 0; errand < ERRANDS; errand++) {
        const struct trip *trip = usual_trip(errand, fixtures);
        ck_assert_str_eq(trip->report, usual[errand]->report);
        if (errand == EXPORT)
            assert_same_bytes(read_bytes(path_in(trip->scratch, "exported/config.json")),
                              read_bytes(path_in(usual[errand]->scratch, "exported/config.json")));
    }
    ck_assert(is_in_locale(locale));
}

START_TEST(turkish_changes_nothing)
{
    assert_same_in_locale(TURKISH);
}
END_TEST

START_TEST(a_decimal_point_of_two_bytes_changes_nothing)
{
    assert_same_in_locale(ARABIC_POINT);
}
END_TEST

void add_tests(void)
{
    add_test(threads_do_the_same_work_at_once);
    add_test(both_sides_of_a_fork_finish_the_work_in_hand);
    add_test(turkish_changes_nothing);
    add_test(a_decimal_point_of_two_bytes_changes_nothing);
}
