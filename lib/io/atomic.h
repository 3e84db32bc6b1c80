/* Replacing a file whole or not at all. */
#ifndef ATTN_IO_ATOMIC_H
#define ATTN_IO_ATOMIC_H

#include <stdbool.h>

#include "core/status.h"

/* Takes the next bytes of a file. A failure leaves its cause in errno. */
typedef bool sink_function(void *sink, const void *bytes, int64_t size);

/* Gives all of a file's bytes to a sink, in order, each time that it is asked. */
struct contents {
    bool (*pour)(const void *source, sink_function *put, void *sink);
    const void *source;
};

/* Writes the contents to a new file beside `path`, syncs it, and renames it over `path`. A symbolic
 * link stays, and its target is replaced. The old file's permissions are kept, and its owner where
 * that is allowed. A read-only file, a directory or a device is refused, as is what guard.h
 * protects. */
attn_status write_atomically(const char *path, struct contents contents);

/* A hidden name in `folder`, which ends in a slash, that this process has not used before. */
void name_temporary(char *path, size_t size, const char *folder);

/* Makes a rename last. What it replaced is gone by then, so a failure is not one of the save. */
void sync_folder(const char *folder);

#endif
