/* Refusing a file, in a message that names it. */
#ifndef ATTN_IO_REFUSAL_H
#define ATTN_IO_REFUSAL_H

#include "core/status.h"

#define REQUIRE_SOUND(condition, ...)                                                              \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return FAIL(ATTN_BAD_FILE, __VA_ARGS__);                                               \
    } while (0)

/* Passes `status` on. If it is a failure, puts `path` (unless NULL) before the message, and masks
 * the control characters that a file's names may have brought into it. */
attn_status blame(const char *path, attn_status status);

#endif
