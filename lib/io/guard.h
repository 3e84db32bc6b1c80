/* What a save must not replace, though it may. */
#ifndef ATTN_IO_GUARD_H
#define ATTN_IO_GUARD_H

#include "core/status.h"

/* `folder` ends in a slash. */

/* Refuses a file that a pretrained model or an adapter needs, or that would hide its weights. */
attn_status check_not_pretrained(const char *folder, const char *name);

/* Refuses what another process is writing. A file that is replaced cannot carry its own lock, so a
 * writer claims NAME by holding flock() on .NAME.attn-lock beside it. */
attn_status check_unclaimed(const char *folder, const char *name);

#endif
