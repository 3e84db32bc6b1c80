#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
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
static bool is_model_file(const char *output, const char *folder)
{
    static const char *const names[] = {"model*.safetensors", "*.json", "*.model", "*.spm",
                                        "*.bin"};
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

void require_distinct(const char *output, const char *input)
{
    if (is_same_file(output, input) || is_model_file(output, input))
        die("%s is an input of this command, and will not be overwritten", output);
}

/* Opens a new file whose name starts with `stem`, and removes the name. */
static int open_nameless(const char *stem, const char *suffix)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s%sXXXXXX", stem, suffix);
    int descriptor = mkostemp(path.bytes, O_CLOEXEC);
    int error = errno;
    if (descriptor >= 0)
        (void)unlink(path.bytes);
    buffer_free(&path);
    errno = error;
    return descriptor;
}

void require_writable(const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        die("cannot write %s: it is %s", path,
            S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    /* A save follows links, even to a file that is not there yet, and writes beside their end. */
    bool is_named = file_exists(path);
    int file = is_named ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666) : -1;
    char *end = file < 0 ? NULL : realpath(path, NULL);
    if (end && !exists)
        (void)unlink(end);
    int beside = is_named && !end ? -1 : open_nameless(end ? end : path, ".");
    if (beside < 0)
        die("cannot write %s: %s", path, strerror(errno));
    (void)close(beside);
    if (file >= 0)
        (void)close(file);
    free(end);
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
    int descriptor = open_nameless(temporary_folder(), "/attn-");
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w+b");
    if (!file)
        temporary_failed("create");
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
