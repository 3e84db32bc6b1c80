/* A replaced file cannot carry its own lock, so a hidden file beside it does. The kernel drops the
 * lock however the process ends; the file that a kill leaves is used and removed by the next run.
 */
#include "base/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/common.h"
#include "base/files.h"

enum {
    MOST_OUTPUTS = 4,
    LONGEST_STEM = 240 /* Leaves room in a file's name for our suffixes. */
};

/* A positive state is a signal that waits. */
enum {
    IDLE = 0,
    HOLDING = -1,
    ENDING = -2
};

static struct buffer inputs, whole_inputs; /* Paths, each ending in a NUL. */
static struct buffer locks[MOST_OUTPUTS];
static atomic_int lock_count;
static atomic_int state;
static void (*on_end)(void *);
static void *on_end_context;

void outputs_spare(const char *input)
{
    if (input)
        buffer_append(&inputs, (struct text){input, strlen(input) + 1});
}

void outputs_spare_all(const char *input)
{
    outputs_spare(input);
    if (input)
        buffer_append(&whole_inputs, (struct text){input, strlen(input) + 1});
}

static void end(void)
{
    if (on_end)
        on_end(on_end_context);
    on_end = NULL;
    while (lock_count)
        (void)unlink(locks[--lock_count].bytes);
}

/* Any thread may get the signal. */
static void end_by_signal(int number)
{
    int seen = state;
    while (seen == IDLE || seen == HOLDING) {
        if (!atomic_compare_exchange_strong(&state, &seen, seen == IDLE ? ENDING : number))
            continue;
        if (seen == HOLDING)
            return;
        (void)signal(number, SIG_DFL); /* A second one ends a wait for a full pipe. */
        end();
        (void)raise(number);
    }
}

void outputs_hold_signals(void)
{
    int seen = IDLE;
    while (!atomic_compare_exchange_strong(&state, &seen, HOLDING) && seen == ENDING)
        (void)pause();
}

void outputs_allow_signals(void)
{
    int waiting = atomic_exchange(&state, IDLE);
    if (waiting > 0)
        (void)raise(waiting);
}

void outputs_end(void)
{
    outputs_hold_signals();
    end();
    outputs_allow_signals();
}

void outputs_on_end(void (*finish)(void *), void *context)
{
    on_end_context = context;
    on_end = finish;
}

static void watch_for_the_end(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    static bool is_watching;
    if (is_watching)
        return;
    is_watching = atexit(outputs_end) == 0;
    struct sigaction action = {.sa_handler = end_by_signal, .sa_flags = SA_RESTART | SA_NODEFER};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction old;
        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            (void)sigaction(signals[i], &action, NULL);
    }
}

static _Noreturn void cannot_write(const char *path)
{
    die("cannot write %s: %s", path, strerror(errno));
}

/* `end` is absolute. */
static struct buffer name_beside(const char *end, const char *suffix)
{
    const char *name = strrchr(end, '/') + 1;
    struct buffer path = {0};
    buffer_printf(&path, "%.*s.%.*s.attn-%s", (int)(name - end), end, LONGEST_STEM, name, suffix);
    return path;
}

/* False if the lock's file cannot be made. */
static bool lock(const char *path, const char *end)
{
    struct buffer *name = &locks[lock_count];
    buffer_free(name);
    *name = name_beside(end, "lock");
    for (int i = 0; i < lock_count; i++)
        if (is_same_file(name->bytes, locks[i].bytes))
            die_of_usage("%s is another output of this command", path);
    for (;;) {
        int file = open(name->bytes, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (file < 0 && errno == EACCES) { /* The lock may be another user's. */
            file = open(name->bytes, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
            errno = EACCES;
        }
        if (file < 0)
            return false;
        if (flock(file, LOCK_EX | LOCK_NB) != 0) {
            if (errno == EWOULDBLOCK)
                die("%s is in use: another attn is writing it. To train on several processes, run "
                    "attn-mpi under the mpirun that it was built with",
                    path);
            note("Cannot lock %s: %s. Let no other command write it.", path, strerror(errno));
        }
        struct stat held;
        struct stat named;
        if (fstat(file, &held) == 0 && stat(name->bytes, &named) == 0 &&
            held.st_ino == named.st_ino) {
            lock_count++;
            return true;
        }
        (void)close(file); /* Its last holder removed it meanwhile. */
    }
}

static void require_replaceable(const char *path, const char *end)
{
    struct stat file;
    struct stat folder;
    if (stat(end, &file) != 0)
        return;
    if (faccessat(AT_FDCWD, end, W_OK, AT_EACCESS) != 0)
        cannot_write(path);
    struct buffer other = name_beside(end, "new");
    bool is_mounted = link(end, other.bytes) != 0 && errno == EXDEV;
    (void)unlink(other.bytes);
    if (is_mounted)
        die("cannot write %s: it is mounted by itself, so it cannot be replaced; mount its folder",
            path);
    strrchr(other.bytes, '/')[1] = '\0';
    uid_t user = geteuid();
    if (stat(other.bytes, &folder) == 0 && folder.st_mode & S_ISVTX && user != 0 &&
        user != file.st_uid && user != folder.st_uid)
        die("cannot write %s: in this folder, only its owner may replace it", path);
    buffer_free(&other);
}

/* Whether `path` is a folder that is `input`, or has it inside. */
static bool holds(const char *path, const char *input)
{
    char *end = realpath(input, NULL);
    struct buffer within = {0};
    buffer_printf(&within, "%s/", end ? end : "");
    bool is_held = end && is_folder(path) && is_inside(within.bytes, path);
    buffer_free(&within);
    free(end);
    return is_held;
}

static void require_no_input(const char *path, const char *end)
{
    for (const char *input = NULL; (input = list_next(&inputs, input));)
        if (is_same_file(path, input) || is_model_file(path, input) || holds(path, input))
            die("%s is an input of this command, and will not be overwritten", path);
    for (const char *input = NULL; end && (input = list_next(&whole_inputs, input));)
        if (is_inside(end, input))
            die("%s is inside %s, which is an input of this command and will not be written to",
                path, input);
}

/* False for a pipe or a device that will do, and needs no claim. */
static bool needs_claim(const char *path, enum output_kind kind)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return true;
    if (kind == OUTPUT_FOLDER && !S_ISDIR(status.st_mode))
        die("cannot write %s: it is not a directory", path);
    if (kind != OUTPUT_FOLDER && S_ISDIR(status.st_mode))
        die("cannot write %s: it is a directory", path);
    if (kind == OUTPUT_REPLACED && !S_ISREG(status.st_mode))
        die("cannot write %s: it is not a regular file", path);
    return kind == OUTPUT_FOLDER || S_ISREG(status.st_mode);
}

void output_claim(const char *path, enum output_kind kind)
{
    if (!needs_claim(path, kind))
        return;
    char *end = kind == OUTPUT_FOLDER ? folder_end(path) : path_end(path);
    int error = errno;
    require_no_input(path, end);
    watch_for_the_end();
    outputs_hold_signals();
    errno = error;
    /* A file that grows in place needs no right to its folder, and will say what else is wrong. */
    if (!(end && lock(path, end)) && kind != OUTPUT_GROWING)
        cannot_write(path);
    if (kind != OUTPUT_GROWING)
        require_replaceable(path, end);
    outputs_allow_signals();
    free(end);
}

void output_require_empty(const char *path)
{
    if (file_size(path) || has_entries(path))
        die("%s exists; add --overwrite to replace it", path);
}

void output_replace(const char *path, struct text contents)
{
    char *end = path_end(path);
    if (!end)
        cannot_write(path);
    struct buffer new = name_beside(end, "new");
    struct stat old;
    bool exists = stat(end, &old) == 0;
    outputs_hold_signals();
    (void)unlink(new.bytes);
    int file = open(new.bytes, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
    if (file >= 0 && exists)
        (void)fchmod(file, old.st_mode & 0777);
    if (file < 0 || !write_all(file, contents) || fsync(file) != 0 || close(file) != 0 ||
        rename(new.bytes, end) != 0) {
        int error = errno;
        (void)unlink(new.bytes);
        errno = error;
        cannot_write(path);
    }
    outputs_allow_signals();
    buffer_free(&new);
    free(end);
}
