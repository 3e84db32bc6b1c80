/* Opening a file under a cap on memory, which Jansson's own allocations meet too. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/files.h"

enum {
    NOTE_BYTES = 200000,
    STEP_BYTES = 150000,
    MISREAD = 100
};

/* Some tensors, then a note that is longer than any token before it. */
static struct bytes file_with_note(int tensors)
{
    char *header = test_allocate(1, NOTE_BYTES + 100 * (size_t)(tensors + 1));
    char *end = stpcpy(header, "{");
    for (int i = 0; i < tensors; i++)
        end += sprintf(end, "'%d':{'dtype':'U8','shape':[0],'data_offsets':[0,0]},", i);
    end = stpcpy(end, "'__metadata__':{'note':'");
    memset(end, 'n', NOTE_BYTES);
    (void)stpcpy(end + NOTE_BYTES, "'}}");
    return safetensors(header, NULL, 0);
}

static rlim_t mapped_bytes(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file)
        SKIP("needs /proc");
    ck_assert(fgets(line, sizeof line, file) && fclose(file) == 0);
    return strtoull(line, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE);
}

/* For a child process: in the parent, the BLAS's threads may still be mapping their buffers. */
static int open_capped(const char *path, rlim_t spare)
{
    rlim_t cap = mapped_bytes() + spare;
    (void)setrlimit(RLIMIT_AS, &(struct rlimit){cap, cap});
    attn_file *file = NULL;
    attn_status status = attn_file_open(path, &file);
    size_t size = 0;
    (void)attn_file_metadata(file, "note", &size);
    return status == ATTN_OK && size != NOTE_BYTES ? MISREAD : status;
}

START_TEST(a_file_opens_whole_or_is_out_of_memory)
{
    const char *path = new_path();
    write_bytes(path, file_with_note(_i * 1000));
    (void)mapped_bytes(); /* Skips, if it cannot be known. */
    int steps = 0;
    for (int status = ATTN_OUT_OF_MEMORY; status != ATTN_OK; steps++) {
        describe_case("%d bytes to spare", steps * STEP_BYTES);
        pid_t child = fork();
        if (child == 0)
            _exit(open_capped(path, (rlim_t)steps * STEP_BYTES));
        ck_assert_int_eq(waitpid(child, &status, 0), child);
        ck_assert_msg(WIFEXITED(status), "killed by signal %d", WTERMSIG(status));
        status = WEXITSTATUS(status);
        ck_assert_msg(status == ATTN_OK || status == ATTN_OUT_OF_MEMORY, "status %d", status);
        ck_assert_int_lt(steps, 100);
    }
    if (steps == 1)
        SKIP("the cap has no effect here");
}
END_TEST

void add_tests(void)
{
    add_loop_test(a_file_opens_whole_or_is_out_of_memory, 2);
}
