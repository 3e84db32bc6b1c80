#include "base/utf8.h"

#include <string.h>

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

static size_t sequence_size(unsigned char first)
{
    if (first < 0x80)
        return 1;
    if (first < 0xc2 || first > 0xf4)
        return 0;
    return 2 + (size_t)(first >= 0xe0) + (size_t)(first >= 0xf0);
}

int32_t utf8_take(struct text *text)
{
    static const int32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text->bytes;
    size_t size = sequence_size(bytes[0]);
    bool valid = size > 0 && size <= text->size;
    int32_t code = size == 1 ? bytes[0] : bytes[0] & (0x7f >> size);
    for (size_t i = 1; valid && i < size; i++) {
        valid = (bytes[i] & 0xc0) == 0x80;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    valid = valid && code >= least[size] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    *text = text_after(*text, valid ? size : 1);
    return valid ? code : UTF8_INVALID;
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
    static const int32_t lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = 1 + (size_t)(code >= 0x80) + (size_t)(code >= 0x800) + (size_t)(code >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        bytes[i] = (char)(0x80 | (code & 0x3f));
    bytes[0] = (char)(lead[size] | code);
    return size;
}

/* Unicode's White_Space property. */
static bool is_space(int32_t code)
{
    return code == ' ' || (code >= '\t' && code <= '\r') || code == 0x85 || code == 0xa0 ||
           code == 0x1680 || (code >= 0x2000 && code <= 0x200a) || code == 0x2028 ||
           code == 0x2029 || code == 0x202f || code == 0x205f || code == 0x3000;
}

struct text take_word(struct text *text)
{
    struct text word = {text->bytes, 0};
    while (text->size) {
        if (!is_space(utf8_take(text)))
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
    return (code >= 0 && code < 0x20) || (code >= 0x7f && code < 0xa0) || code == 0x2028 ||
           code == 0x2029 || is_direction_control(code);
}

bool is_direction_control(int32_t code)
{
    return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}
