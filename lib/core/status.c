#include "core/status.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define TEXT(x) #x
#define VERSION_TEXT(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

static _Thread_local char message[MESSAGE_SIZE];

/* The bytes of the UTF-8 character at `text`, or 0 if none is whole there. */
static int character_size(const unsigned char *text)
{
    static const uint32_t least[] = {[2] = 0x80, 0x800, 0x10000};
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return text[0] < 0x80;
    int size = 2 + (text[0] >= 0xe0) + (text[0] >= 0xf0);
    uint32_t code = text[0] & 0x7fU >> size;
    for (int i = 1; i < size; i++) {
        if (text[i] >> 6 != 2)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[size] && code <= 0x10ffff && !is_surrogate ? size : 0;
}

/* A path may be any bytes, and a long one or a name is cut anywhere. */
static void mask_broken_characters(char *text)
{
    while (*text) {
        int size = character_size((const unsigned char *)text);
        if (size == 0)
            *text = '?';
        text += size;
    }
}

void set_message(const char *format, ...)
{
    char text[sizeof message]; /* The old message may be one of the arguments. */
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    mask_broken_characters(text);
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
        [ATTN_QUEUE_FULL] = "queue full",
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
