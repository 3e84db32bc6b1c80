#include "io/staging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "io/atomic.h"
#include "io/guard.h"

enum {
    MAX_ATTEMPTS = 1000,
    EXCHANGE = 2 /* RENAME_EXCHANGE, which not every C library declares. */
};

struct inner_path {
    char text[PATH_MAX + 48 + NAME_MAX + 2];
};

static struct inner_path inside(const char *folder, const char *name)
{
    struct inner_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

/* Ends in a slash. */
static struct inner_path parent_of(const char *path)
{
    struct inner_path parent = {"./"};
    const char *slash = strrchr(path, '/');
    if (slash)
        (void)snprintf(parent.text, sizeof parent.text, "%.*s", (int)(slash + 1 - path), path);
    return parent;
}

static attn_status failure(void)
{
    return errno == ENOMEM ? OUT_OF_MEMORY("the folder") : FAIL(ATTN_IO_ERROR, "cannot write: %m");
}

static attn_status visit_stream(DIR *folder, name_function *visit, void *job)
{
    rewinddir(folder);
    attn_status status = ATTN_OK;
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream. */
    for (const struct dirent *entry; status == ATTN_OK && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
            fnmatch(".attn-*.tmp", name, 0) != 0)
            status = visit(job, name);
    }
    return status;
}

attn_status visit_folder(const char *path, name_function *visit, void *job)
{
    DIR *folder = opendir(path);
    if (!folder)
        return failure();
    attn_status status = visit_stream(folder, visit, job);
    (void)closedir(folder);
    return status;
}

static attn_status note_full(void *job, const char *name)
{
    (void)name;
    ((struct staging *)job)->state = TARGET_FULL;
    return ATTN_OK;
}

attn_status staging_locate(struct staging *self, const char *path)
{
    *self = (struct staging){.state = TARGET_NEW};
    if (realpath(path, self->target)) {
        self->state = TARGET_EMPTY;
        TRY(visit_folder(self->target, note_full, self));
        if (faccessat(AT_FDCWD, self->target, W_OK, AT_EACCESS) != 0)
            return failure();
    } else if (errno == ENOENT && path[0]) {
        size_t length = strlen(path);
        while (path[length - 1] == '/')
            length--;
        (void)snprintf(self->target, sizeof self->target, "%.*s", (int)length, path);
    } else {
        return failure();
    }
    const char *slash = strrchr(self->target, '/');
    return check_unclaimed(parent_of(self->target).text, slash ? slash + 1 : self->target);
}

attn_status staging_begin(struct staging *self)
{
    struct inner_path parent =
        self->state == TARGET_EMPTY ? inside(self->target, "") : parent_of(self->target);
    errno = EEXIST;
    for (int attempt = 0; attempt < MAX_ATTEMPTS && errno == EEXIST; attempt++) {
        name_temporary(self->folder, sizeof self->folder, parent.text);
        if (mkdir(self->folder, self->state == TARGET_NEW ? 0777 : 0700) == 0) {
            self->stream = opendir(self->folder);
            return self->stream ? ATTN_OK : failure();
        }
    }
    self->folder[0] = '\0';
    return failure();
}

struct move {
    const char *from, *to, *but;
};

static attn_status move_file(void *job, const char *name)
{
    const struct move *move = job;
    if (strcmp(name, move->but) == 0 ||
        rename(inside(move->from, name).text, inside(move->to, name).text) == 0)
        return ATTN_OK;
    return failure();
}

static attn_status move_in(const struct staging *self, const char *last)
{
    TRY(visit_stream(self->stream, move_file, &(struct move){self->folder, self->target, last}));
    return move_file(&(struct move){self->folder, self->target, ""}, last);
}

/* Leaves the old folder under the hidden name. Not every file system can do that in one step. */
static bool exchange(struct staging *self)
{
    struct stat old;
    if (stat(self->target, &old) != 0)
        return false;
    (void)chmod(self->folder, old.st_mode & 07777);
#ifdef SYS_renameat2
    if (syscall(SYS_renameat2, AT_FDCWD, self->folder, AT_FDCWD, self->target, EXCHANGE) == 0)
        return true;
#endif
    char aside[sizeof self->folder];
    name_temporary(aside, sizeof aside, parent_of(self->target).text);
    if (rename(self->target, aside) != 0)
        return false;
    if (rename(self->folder, self->target) == 0) {
        memcpy(self->folder, aside, sizeof aside);
        return true;
    }
    int error = errno;
    (void)rename(aside, self->target);
    errno = error;
    return false;
}

static attn_status replace(struct staging *self)
{
    DIR *old = opendir(self->target);
    if (!old)
        return failure();
    attn_status status = exchange(self) ? ATTN_OK : failure();
    (void)closedir(status == ATTN_OK ? self->stream : old);
    self->stream = status == ATTN_OK ? old : self->stream;
    return status;
}

attn_status staging_commit(struct staging *self, const char *last)
{
    if (self->state == TARGET_EMPTY)
        TRY(move_in(self, last));
    else if (self->state == TARGET_FULL)
        TRY(replace(self));
    else if (rename(self->folder, self->target) != 0)
        return failure();
    if (self->state == TARGET_NEW)
        self->folder[0] = '\0';
    sync_folder(self->state == TARGET_EMPTY ? self->target : parent_of(self->target).text);
    return ATTN_OK;
}

static attn_status remove_file(void *folder, const char *name)
{
    (void)unlink(inside(folder, name).text);
    return ATTN_OK;
}

void staging_end(struct staging *self)
{
    if (self->stream && self->folder[0])
        (void)visit_stream(self->stream, remove_file, self->folder);
    if (self->stream)
        (void)closedir(self->stream);
    if (self->folder[0])
        (void)rmdir(self->folder);
}
