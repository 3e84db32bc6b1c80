#include "base/failure.h"

#include <cstring>

#include <unicode/utf8.h>

namespace attn
{

// Plain bytes: a thread-local with a destructor would keep the library from being unloaded.
static thread_local char message[1024];

const char *last_message()
{
    return message;
}

// A message may quote a file, so what is not a whole character becomes a question mark.
attn_status set_message(attn_status status, const char *text)
{
    auto size = static_cast<int32_t>(strnlen(text, sizeof message - 1));
    std::memcpy(message, text, size);
    message[size] = '\0';
    for (int32_t at = 0; at < size;) {
        int32_t start = at;
        UChar32 code = 0;
        U8_NEXT(text, at, size, code);
        if (code < 0)
            std::memset(message + start, '?', at - start);
    }
    return status;
}

} // namespace attn
