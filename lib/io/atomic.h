/* Replacing a file whole or not at all. */
#ifndef ATTN_IO_ATOMIC_H
#define ATTN_IO_ATOMIC_H

#include "core/status.h"

struct piece {
    const void *bytes;
    int64_t size;
};

/* Writes the pieces to a new file beside `path`, syncs it, and renames it over `path`. A symbolic
 * link stays, and its target is replaced. The old file's permissions are kept, and its owner where
 * that is allowed. A read-only file, a directory or a device is refused. */
attn_status write_atomically(const char *path, const struct piece *pieces, int64_t count);

#endif
