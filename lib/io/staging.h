/* Writing a folder of files whole or not at all: they are gathered in a hidden folder first. */
#ifndef ATTN_IO_STAGING_H
#define ATTN_IO_STAGING_H

#include <dirent.h>
#include <limits.h>
#include <stdbool.h>

#include "core/status.h"

struct staging {
    char target[PATH_MAX];
    char folder[PATH_MAX + 48]; /* Where the files go meanwhile; empty if there is none. */
    DIR *stream; /* Of that folder. Opened ahead, so that emptying it needs no memory. */
    enum {
        TARGET_NEW,
        TARGET_EMPTY,
        TARGET_FULL
    } state;
};

/* Looks at the target, which may be a link to a folder, and changes nothing. */
attn_status staging_locate(struct staging *self, const char *path);

/* Visits the names in a folder, up to the first failure. What a killed staging left is skipped. */
typedef attn_status name_function(void *job, const char *name);
attn_status visit_folder(const char *path, name_function *visit, void *job);

attn_status staging_begin(struct staging *self);

/* Puts the files in the target's place, and all that a full one held is lost. An empty one stays,
 * as it may be a mount point or a working directory, and `last` is the last file to enter it. */
attn_status staging_commit(struct staging *self, const char *last);

/* Removes whatever is left, after a failure or a success. */
void staging_end(struct staging *self);

#endif
