#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define TEXT(x) #x
#define VERSION_TEXT(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

static _Thread_local char message[1024];

void set_message(const char *format, ...)
{
    char text[sizeof message]; /* The old message may be one of the arguments. */
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

const char *attn_last_error(void)
{
    return message;
}

const char *attn_status_name(attn_status status)
{
    static const char *const names[] = {
        [ATTN_OK] = "success",
        [ATTN_INVALID_ARGUMENT] = "invalid argument",
        [ATTN_UNSUPPORTED] = "unsupported",
        [ATTN_OUT_OF_MEMORY] = "out of memory",
        [ATTN_IO_ERROR] = "input or output error",
        [ATTN_BAD_FILE] = "bad file",
        [ATTN_STALE] = "stale",
        [ATTN_CANCELLED] = "cancelled",
        [ATTN_NOT_FINITE] = "not finite",
    };
    return status >= 0 && (size_t)status < sizeof names / sizeof *names ? names[status]
                                                                        : "unknown status";
}

const char *attn_version(void)
{
    return VERSION_TEXT(ATTN_VERSION_MAJOR, ATTN_VERSION_MINOR, ATTN_VERSION_PATCH);
}

attn_status attn_check_version(int32_t major, int32_t minor)
{
    if (major != ATTN_VERSION_MAJOR || minor > ATTN_VERSION_MINOR)
        return FAIL(ATTN_UNSUPPORTED, "the program needs libattn %d.%d, but %s is installed", major,
                    minor, attn_version());
    return ATTN_OK;
}
