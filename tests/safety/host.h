/* What a host process does around the library: files, threads and children. */
#ifndef ATTN_TESTS_HOST_H
#define ATTN_TESTS_HOST_H

#include "support/handles.h"

#include "support/sanitizers.h"

/* A new folder, removed with all in it when the test ends. */
const char *new_folder(void);
const char *path_in(const char *folder, const char *name);

/* Runs `run` on `count` threads at once, each with its own element of `jobs`. */
void run_threads(int count, void *(*run)(void *), void *jobs, size_t job_size);

/* Forks, and runs `work` in both processes. Both must finish, and return true. */
void assert_in_both_processes(bool (*work)(void *), void *argument);

#endif
