#include "io/refusal.h"

#include <stdio.h>
#include <string.h>

#include "core/arithmetic.h"

attn_status blame(const char *path, attn_status status)
{
    if (status == ATTN_OK)
        return status;
    char text[1024];
    (void)snprintf(text, sizeof text, "%s", attn_last_error());
    for (char *c = text; *c; c++) {
        if ((unsigned char)c[0] == 0xc2 && ((unsigned char)c[1] & 0xe0) == 0x80)
            c[0] = c[1] = '?'; /* U+0080 to U+009F, which some terminals obey too. */
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = '?';
    }
    /* Of a very long path, the end says most, and leaves room for the cause. */
    size_t skipped = path ? (size_t)greater((int64_t)strlen(path) - 512, 0) : 0;
    return path ? FAIL(status, "%s%s: %s", skipped ? "..." : "", path + skipped, text)
                : FAIL(status, "%s", text);
}
