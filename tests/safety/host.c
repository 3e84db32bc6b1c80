#include "host.h"

#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

const char *path_in(const char *folder, const char *name)
{
    char *path;
    ck_assert_int_ge(asprintf(&path, "%s/%s", folder, name), 0);
    at_test_end(free, path);
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_folder(void *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *new_folder(void)
{
    const char *parent = getenv("TMPDIR");
    char *path = (char *)path_in(parent ? parent : "/tmp", "attn-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(path));
    at_test_end(remove_folder, path);
    return path;
}

void run_threads(int count, void *(*run)(void *), void *jobs, size_t job_size)
{
    pthread_t *threads = test_allocate(count, sizeof(pthread_t));
    for (int i = 0; i < count; i++)
        ck_assert_int_eq(
            pthread_create(&threads[i], NULL, run, (char *)jobs + (size_t)i * job_size), 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

void assert_in_both_processes(bool (*work)(void *), void *argument)
{
    if (UNDER_THREAD_SANITIZER)
        SKIP("ThreadSanitizer cannot start threads in a forked child");
    pid_t child = fork();
    if (child == 0) {
        alarm(300); /* A child that hangs must not outlive the test. */
        _exit(work(argument) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    bool parent_succeeded = work(argument);
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(parent_succeeded);
    ck_assert_int_eq(status, 0);
}
