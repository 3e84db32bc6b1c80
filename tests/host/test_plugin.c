/* The errands in a plug-in, which takes both libraries with it when it leaves. The harness's own
 * calls go to a static copy. */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/fixtures.h"

struct visit {
    struct trip *trips[ERRANDS];
    attn_status statuses[ERRANDS];
};

/* The thread ends after the plug-in has left, and so would run any destructor that it left. */
static void *use_and_unload(void *argument)
{
    struct visit *visit = argument;
    void *plugin = dlopen(PLUGIN, RTLD_NOW);
    if (!plugin)
        return "dlopen";
    attn_status (*run)(enum errand, struct trip *) = (__typeof__(run))dlsym(plugin, "run_errand");
    for (int errand = 0; errand < ERRANDS; errand++)
        visit->statuses[errand] = run(errand, visit->trips[errand]);
    if (dlclose(plugin) != 0)
        return "dlclose";
    if (dlopen("libattn-text.so.1", RTLD_NOW | RTLD_NOLOAD))
        return "libattn-text stays";
    return dlopen("libattn.so.1", RTLD_NOW | RTLD_NOLOAD) ? "libattn stays" : "";
}

START_TEST(the_libraries_leave_and_come_again)
{
    const char *fixtures = new_fixtures();
    /* ICU keeps what it has allocated, which would pass for a leak if it left too. */
    ck_assert_ptr_nonnull(dlopen("libicuuc.so." ICU_MAJOR, RTLD_NOW));
    struct visit visits[2];
    for (struct visit *visit = visits; visit < visits + COUNT_OF(visits); visit++) {
        for (int errand = 0; errand < ERRANDS; errand++) {
            visit->trips[errand] = new_trip(fixtures);
            visit->trips[errand]->threads = 2;
        }
        pthread_t thread;
        void *problem = NULL;
        ck_assert_int_eq(pthread_create(&thread, NULL, use_and_unload, visit), 0);
        ck_assert_int_eq(pthread_join(thread, &problem), 0);
        ck_assert_str_eq(problem, "");
        for (int errand = 0; errand < ERRANDS; errand++) {
            assert_done(errand, visit->statuses[errand], visit->trips[errand]);
            ck_assert_str_eq(visit->trips[errand]->report, visits->trips[errand]->report);
        }
    }

    /* A fork handler left behind would jump into unmapped code. */
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    int status = -1;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
}
END_TEST

void add_tests(void)
{
    add_test(the_libraries_leave_and_come_again);
}
