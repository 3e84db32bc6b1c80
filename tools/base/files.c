#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/common.h"

bool file_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool has_entries(const char *path)
{
    DIR *entries = opendir(path);
    if (!entries)
        return false;
    bool is_found = false;
    for (struct dirent *entry; !is_found && (entry = readdir(entries));)
        is_found = strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
    (void)closedir(entries);
    return is_found;
}

off_t file_size(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

bool is_same_file(const char *output, const char *input)
{
    struct stat written;
    struct stat read;
    if (!input || stat(output, &written) != 0 || !S_ISREG(written.st_mode))
        return false;
    int failed = strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &read) : stat(input, &read);
    return !failed && written.st_dev == read.st_dev && written.st_ino == read.st_ino;
}

/* A model's folder may hold our own output from an earlier run, beside what is read of it. */
bool is_model_file(const char *output, const char *folder)
{
    static const char *const names[] = {
        "model*.safetensors", "adapter_model.safetensors", "*.json", "*.model", "*.spm", "*.bin",
        "merges.txt"};
    DIR *entries = folder ? opendir(folder) : NULL;
    struct buffer path = {0};
    bool is_found = false;
    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        path.size = 0;
        buffer_printf(&path, "%s/%s", folder, entry->d_name);
        for (size_t i = 0; i < COUNT_OF(names); i++)
            is_found = is_found ||
                       (!fnmatch(names[i], entry->d_name, 0) && is_same_file(output, path.bytes));
    }
    if (entries)
        (void)closedir(entries);
    buffer_free(&path);
    return is_found;
}

bool is_inside(const char *end, const char *folder)
{
    struct stat outer;
    struct stat status;
    struct buffer path = {0};
    bool is_found = false;
    buffer_append(&path, text_of(end));
    if (stat(folder, &outer) == 0)
        for (char *slash; !is_found && (slash = strrchr(path.bytes, '/')); *slash = '\0') {
            slash[1] = '\0';
            is_found = stat(path.bytes, &status) == 0 && status.st_dev == outer.st_dev &&
                       status.st_ino == outer.st_ino;
        }
    buffer_free(&path);
    return is_found;
}

/* NOLINTNEXTLINE(misc-no-recursion): realpath() has refused a loop of links. */
char *path_end(const char *path)
{
    char *end = realpath(path, NULL);
    if (end || errno != ENOENT)
        return end;
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    char link[PATH_MAX] = "";
    bool is_link = readlink(path, link, sizeof link - 1) > 0;
    struct buffer next = {0};
    buffer_printf(&next, "%.*s%s", *link == '/' ? 0 : (int)(name - path), path,
                  is_link ? link : ".");
    end = is_link ? path_end(next.bytes) : realpath(next.bytes, NULL);
    int error = errno;
    buffer_free(&next);
    errno = error;
    if (is_link || !end)
        return end;
    buffer_printf(&next, "%s/%s", end, name);
    free(end);
    return next.bytes;
}

char *folder_end(const char *path)
{
    struct buffer name = {0};
    buffer_append(&name, text_of(path));
    while (name.size > 1 && name.bytes[name.size - 1] == '/')
        name.bytes[--name.size] = '\0';
    char *end = path_end(name.bytes);
    int error = errno;
    buffer_free(&name);
    errno = error;
    return end;
}

bool write_all(int descriptor, struct text bytes)
{
    while (bytes.size) {
        ssize_t count = write(descriptor, bytes.bytes, bytes.size);
        if (count < 0 && errno != EINTR)
            return false;
        bytes = text_after(bytes, (size_t)greater(count, 0));
    }
    return true;
}

void file_read(const char *path, size_t most, struct buffer *bytes)
{
    FILE *file = fopen(path, "rbe");
    while (file && !feof(file) && !ferror(file) && bytes->size <= most)
        bytes->size += fread(buffer_reserve(bytes, BUFSIZ), 1, BUFSIZ, file);
    if (!file || ferror(file))
        die("cannot read %s: %s", path, strerror(errno));
    if (bytes->size > most)
        die("cannot read %s: it is larger than %zu MiB", path, most >> 20);
    (void)fclose(file);
}

static const char *temporary_folder(void)
{
    const char *chosen = getenv("TMPDIR");
    if (chosen && *chosen)
        return chosen;
    /* /tmp is often held in memory, and a corpus may be larger than that. */
    return access("/var/tmp", W_OK | X_OK) == 0 ? "/var/tmp" : "/tmp";
}

static _Noreturn void temporary_failed(const char *verb)
{
    const char *cause = strerror(errno);
    die("cannot %s a temporary file in %s: %s; set TMPDIR to use another folder", verb,
        temporary_folder(), cause);
}

FILE *temporary_open(void)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/attn-XXXXXX", temporary_folder());
    int descriptor = mkostemp(path.bytes, O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w+b");
    if (!file)
        temporary_failed("create");
    (void)unlink(path.bytes);
    buffer_free(&path);
    return file;
}

void temporary_write(FILE *file, const void *bytes, size_t size)
{
    if (fwrite(bytes, 1, size, file) != size)
        temporary_failed("write");
}

void temporary_seek(FILE *file, off_t offset)
{
    if (fflush(file) != 0 || fseeko(file, offset, SEEK_SET) != 0)
        temporary_failed("write");
}

void temporary_read(FILE *file, void *bytes, size_t size)
{
    if (fread(bytes, 1, size, file) != size)
        temporary_failed("read");
}

void temporary_read_at(FILE *file, void *bytes, size_t size, off_t offset)
{
    if (pread(fileno(file), bytes, size, offset) != (ssize_t)size)
        temporary_failed("read");
}
