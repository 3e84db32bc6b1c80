#include "base/utf8.h"

#include <string.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

struct text text_of(const char *string)
{
    return (struct text){string, strlen(string)};
}

bool text_equals(struct text a, struct text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

bool text_starts_with(struct text text, const char *prefix)
{
    size_t size = strlen(prefix);
    return text.size >= size && memcmp(text.bytes, prefix, size) == 0;
}

struct text text_after(struct text text, size_t skipped)
{
    return (struct text){text.bytes + skipped, text.size - skipped};
}

int32_t utf8_take(struct text *text)
{
    const uint8_t *bytes = (const uint8_t *)text->bytes;
    const int32_t size = text->size < U8_MAX_LENGTH ? (int32_t)text->size : U8_MAX_LENGTH;
    int32_t taken = 0;
    UChar32 code = 0;
    U8_NEXT(bytes, taken, size, code);
    *text = text_after(*text, (size_t)taken);
    return code < 0 ? UTF8_INVALID : code;
}

bool is_utf8(struct text text)
{
    while (text.size)
        if (utf8_take(&text) == UTF8_INVALID)
            return false;
    return true;
}

size_t utf8_encode(int32_t code, char *bytes)
{
    size_t size = 0;
    U8_APPEND_UNSAFE(bytes, size, code);
    return size;
}

struct text take_word(struct text *text)
{
    struct text word = {text->bytes, 0};
    while (text->size) {
        if (!u_isUWhiteSpace(utf8_take(text)))
            word.size = (size_t)(text->bytes - word.bytes);
        else if (word.size)
            break;
        else
            word.bytes = text->bytes;
    }
    return word;
}

bool is_blank(struct text text)
{
    return take_word(&text).size == 0;
}

bool is_control(int32_t code)
{
    int8_t type = u_charType(code);
    return type == U_CONTROL_CHAR || type == U_LINE_SEPARATOR || type == U_PARAGRAPH_SEPARATOR ||
           is_direction_control(code);
}

bool is_direction_control(int32_t code)
{
    return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}
