#include "io/atomic.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/arithmetic.h"
#include "io/guard.h"

enum {
    MAX_LINKS = 40,
    MAX_ATTEMPTS = 1000
};

struct replacement {
    char target[PATH_MAX];
    char folder[PATH_MAX];         /* The target's, ending in a slash. */
    char temporary[PATH_MAX + 48]; /* Empty while the new file has no name. */
    int descriptor;
    bool exists;
    struct stat old;
};

static attn_status failure(void)
{
    return FAIL(ATTN_IO_ERROR, "cannot write: %m");
}

static size_t folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

/* Puts `tail` after the first `kept` characters of the target. */
static bool set_target(struct replacement *self, size_t kept, const char *tail, size_t length)
{
    if (kept + length >= sizeof self->target) {
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(self->target + kept, tail, length);
    self->target[kept + length] = '\0';
    return true;
}

/* Unlike realpath(), this follows a link whose target does not exist yet. A pretrained folder's
 * files may be links themselves, so each step is checked. */
static attn_status follow_links(struct replacement *self)
{
    for (int links = 0; links < MAX_LINKS; links++) {
        size_t kept = folder_length(self->target);
        (void)snprintf(self->folder, sizeof self->folder, "%.*s", kept ? (int)kept : 2,
                       kept ? self->target : "./");
        TRY(check_not_pretrained(self->folder, self->target + kept));
        char link[PATH_MAX];
        ssize_t length = readlink(self->target, link, sizeof link);
        if (length <= 0)
            return errno == EINVAL || errno == ENOENT ? ATTN_OK : failure();
        if (!set_target(self, link[0] == '/' ? 0 : kept, link, (size_t)length))
            return failure();
    }
    errno = ELOOP;
    return failure();
}

static attn_status locate(struct replacement *self, const char *path)
{
    /* stat() goes first, as it heeds the kernel's rules on whose links may be followed. */
    self->exists = stat(path, &self->old) == 0;
    if (!self->exists && (errno != ENOENT || !path[0]))
        return failure();
    if (self->exists && !S_ISREG(self->old.st_mode))
        return FAIL(ATTN_IO_ERROR, "cannot write: it is %s",
                    S_ISDIR(self->old.st_mode) ? "a directory" : "not a regular file");
    if (self->exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return failure();
    if (!set_target(self, 0, path, strlen(path)))
        return failure();
    TRY(follow_links(self));
    return check_unclaimed(self->folder, self->target + folder_length(self->target));
}

void name_temporary(char *path, size_t size, const char *folder)
{
    static atomic_uint counter;
    (void)snprintf(path, size, "%s.attn-%ld-%u.tmp", folder, (long)getpid(),
                   atomic_fetch_add(&counter, 1));
}

/* Nobody else may open the new file before it has the old one's permissions. */
static mode_t first_mode(const struct replacement *self)
{
    return self->exists ? 0600 : 0666;
}

/* Creates the new file under an unused name, or gives one to the nameless file that is open. */
static bool take_name(struct replacement *self)
{
    char open_file[32];
    (void)snprintf(open_file, sizeof open_file, "/proc/self/fd/%d", self->descriptor);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        name_temporary(self->temporary, sizeof self->temporary, self->folder);
        if (self->descriptor < 0) {
            self->descriptor =
                open(self->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, first_mode(self));
            if (self->descriptor >= 0)
                return true;
        } else if (linkat(AT_FDCWD, open_file, AT_FDCWD, self->temporary, AT_SYMLINK_FOLLOW) == 0) {
            return true;
        }
        if (errno != EEXIST)
            break;
    }
    self->temporary[0] = '\0';
    return false;
}

static bool write_bytes(void *descriptor, const void *bytes, int64_t size)
{
    for (int64_t done = 0; done < size;) {
        ssize_t count = write(*(const int *)descriptor, (const char *)bytes + done,
                              (size_t)lesser(size - done, 1 << 30));
        if (count < 0 && errno != EINTR)
            return false;
        done += greater(count, 0);
    }
    return true;
}

static bool fill(const struct replacement *self, struct contents contents)
{
    int descriptor = self->descriptor;
    if (!contents.pour(contents.source, write_bytes, &descriptor))
        return false;
    if (self->exists) {
        /* Only root may give a file away, but the group is often ours to keep. What the old group
         * could do is not handed to another. Some file systems have no permissions to set. */
        bool same_group = fchown(self->descriptor, self->old.st_uid, self->old.st_gid) == 0 ||
                          fchown(self->descriptor, (uid_t)-1, self->old.st_gid) == 0;
        mode_t mode = self->old.st_mode & 0777;
        (void)fchmod(self->descriptor, same_group ? mode : mode & (0707 | (mode & 07) << 3));
    }
    return fsync(self->descriptor) == 0;
}

static bool close_new(struct replacement *self)
{
    int descriptor = self->descriptor;
    self->descriptor = -1;
    return descriptor < 0 || close(descriptor) == 0 || errno == EINTR;
}

/* Where the system can, the file has no name until it is whole, so a kill leaves no litter. */
static bool write_new(struct replacement *self, struct contents contents)
{
#ifdef O_TMPFILE
    self->descriptor = open(self->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, first_mode(self));
    if (self->descriptor >= 0) {
        if (!fill(self, contents))
            return false;
        if (take_name(self))
            return close_new(self);
        (void)close_new(self); /* There is no /proc, or there are no hard links. */
    }
#endif
    return take_name(self) && fill(self, contents) && close_new(self);
}

void sync_folder(const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        (void)fsync(descriptor);
        (void)close(descriptor);
    }
}

attn_status write_atomically(const char *path, struct contents contents)
{
    struct replacement self = {.descriptor = -1};
    TRY(locate(&self, path));
    if (write_new(&self, contents) && rename(self.temporary, self.target) == 0) {
        sync_folder(self.folder);
        return ATTN_OK;
    }
    attn_status status = failure();
    (void)close_new(&self);
    if (self.temporary[0])
        (void)unlink(self.temporary);
    return status;
}
