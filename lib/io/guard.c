#include "io/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/arithmetic.h"
#include "io/checksum.h"
#include "io/header.h"
#include "io/json.h"

enum {
    LONGEST_STEM = 240, /* Of a lock's name. */
    MAX_DESCRIPTORS = 1 << 16
};

struct joined {
    char text[PATH_MAX + NAME_MAX + 1];
};

static struct joined join(const char *folder, const char *name)
{
    struct joined path;
    (void)snprintf(path.text, sizeof path.text, "%s%s", folder, name);
    return path;
}

static bool has(const char *folder, const char *name)
{
    struct stat about;
    return lstat(join(folder, name).text, &about) == 0;
}

/* A file that cannot be read tells nothing. But a lack of memory must not pass for that. */
static attn_status only_exhaustion(attn_status status)
{
    return status == ATTN_OUT_OF_MEMORY ? status : ATTN_OK;
}

/* Sets `is_found` if a JSON file has this string, and else leaves it. */
static attn_status look_for(const char *folder, const char *name, const char *string,
                            bool *is_found)
{
    if (*is_found || !has(folder, name))
        return ATTN_OK;
    char quoted[NAME_MAX + 3];
    (void)snprintf(quoted, sizeof quoted, "\"%s\"", string);
    char *text = NULL;
    size_t size;
    attn_status status = read_whole_file(join(folder, name).text, MAX_HEADER, &text, &size);
    *is_found = status == ATTN_OK && memmem(text, size, quoted, strlen(quoted));
    heap_free(text);
    return only_exhaustion(status);
}

static attn_status check_own_file(const char *path)
{
    attn_file *file = NULL;
    attn_status status = file_open(path, safetensors_parse, &file);
    bool is_own = status == ATTN_OK && member_of(file->metadata, CHECKSUM_KEY);
    object_release(file);
    TRY(only_exhaustion(status));
    return is_own
               ? ATTN_OK
               : FAIL(ATTN_IO_ERROR, "cannot write: it is a part of a pretrained model's folder, "
                                     "and will not be overwritten; choose another name");
}

static bool has_needed_name(const char *name)
{
    static const char *const patterns[] = {
        "model.safetensors", "adapter_model.*", "*.bin",      "*.json",
        "*.model",           "*.spm",           "merges.txt", "vocab.txt"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    }
    return false;
}

static bool would_hide_weights(const char *folder, const char *name)
{
    if (strcmp(name, "adapter_model.safetensors") == 0)
        return has(folder, "adapter_model.bin");
    return strcmp(name, "model.safetensors") == 0 &&
           (has(folder, "model.safetensors.index.json") || has(folder, "pytorch_model.bin") ||
            has(folder, "pytorch_model.bin.index.json"));
}

attn_status check_not_pretrained(const char *folder, const char *name)
{
    /* In the hub's cache, a snapshot's files are links to these. */
    bool is_blob = fnmatch("*blobs/", folder, 0) == 0 && has(folder, "../snapshots");
    bool is_pretrained = is_blob || has(folder, "adapter_config.json");
    TRY(look_for(folder, "config.json", "model_type", &is_pretrained));
    if (!is_pretrained)
        return ATTN_OK;
    if (!has(folder, name))
        return would_hide_weights(folder, name)
                   ? FAIL(ATTN_IO_ERROR,
                          "cannot write: it would hide the weights of the pretrained "
                          "model in that folder; choose another name")
                   : ATTN_OK;
    bool is_needed = is_blob || has_needed_name(name);
    TRY(look_for(folder, "model.safetensors.index.json", name, &is_needed));
    return is_needed ? check_own_file(join(folder, name).text) : ATTN_OK;
}

/* Only the descriptor that holds a lock can take it again. */
static bool is_held_here(int lock)
{
    struct stat wanted;
    struct stat about;
    int64_t count = fstat(lock, &wanted) == 0 ? lesser(sysconf(_SC_OPEN_MAX), MAX_DESCRIPTORS) : 0;
    for (int other = 0; other < count; other++) {
        if (other != lock && fstat(other, &about) == 0 && about.st_ino == wanted.st_ino &&
            about.st_dev == wanted.st_dev && flock(other, LOCK_EX | LOCK_NB) == 0)
            return true;
    }
    return false;
}

attn_status check_unclaimed(const char *folder, const char *name)
{
    char lock_name[NAME_MAX + 1];
    (void)snprintf(lock_name, sizeof lock_name, ".%.*s.attn-lock", LONGEST_STEM, name);
    int lock = open(join(folder, lock_name).text, O_RDONLY | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK);
    if (lock < 0)
        return ATTN_OK;
    bool is_claimed =
        flock(lock, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK && !is_held_here(lock);
    (void)close(lock);
    return is_claimed ? FAIL(ATTN_IO_ERROR, "cannot write: it is in use: another attn, such as a "
                                            "running training, is writing it")
                      : ATTN_OK;
}
