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

/* Whether a JSON file has this string. */
static bool mentions(const char *folder, const char *name, const char *string)
{
    char quoted[NAME_MAX + 3];
    (void)snprintf(quoted, sizeof quoted, "\"%s\"", string);
    char *text = NULL;
    size_t size;
    bool is_there = has(folder, name) &&
                    read_whole_file(join(folder, name).text, MAX_HEADER, &text, &size) == ATTN_OK &&
                    memmem(text, size, quoted, strlen(quoted));
    heap_free(text);
    return is_there;
}

static bool is_own_file(const char *path)
{
    attn_file *file = NULL;
    bool is_own = file_open(path, safetensors_parse, &file) == ATTN_OK &&
                  member_of(file->metadata, CHECKSUM_KEY);
    object_release(file);
    return is_own;
}

static bool is_needed(const char *folder, const char *name)
{
    static const char *const patterns[] = {
        "model.safetensors", "adapter_model.*", "*.bin",      "*.json",
        "*.model",           "*.spm",           "merges.txt", "vocab.txt"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    }
    return mentions(folder, "model.safetensors.index.json", name);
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
    if (!is_blob && !mentions(folder, "config.json", "model_type") &&
        !has(folder, "adapter_config.json"))
        return ATTN_OK;
    if (!has(folder, name) && would_hide_weights(folder, name))
        return FAIL(ATTN_IO_ERROR, "cannot write: it would hide the weights of the pretrained "
                                   "model in that folder; choose another name");
    if (has(folder, name) && (is_blob || is_needed(folder, name)) &&
        !is_own_file(join(folder, name).text))
        return FAIL(ATTN_IO_ERROR, "cannot write: it is a part of a pretrained model's folder, "
                                   "and will not be overwritten; choose another name");
    return ATTN_OK;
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
