#include "io/python_json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/heap.h"
#include "io/json.h"
#include "io/numbers.h"

#define MARK "\"\\u0000"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NUMBER_CHARACTERS "0123456789+-.eENaInfity"

enum {
    SAFE_DIGITS = 18 /* Any integer of this many fits 64 bits. */
};

/* Counts bytes, and keeps them too if it has a place for them. */
struct output {
    char *bytes;
    size_t size;
};

static void put(struct output *out, const char *bytes, size_t size)
{
    if (out->bytes)
        memmove(out->bytes + out->size, bytes, size);
    out->size += size;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The length of the string, number or other character that a terminated text starts with. */
static size_t token_length(const char *text)
{
    if (text[0] != '"')
        return text[0] && strchr("0123456789-NI", text[0]) ? strspn(text, NUMBER_CHARACTERS) : 1;
    size_t length = 1;
    while (text[length] && text[length] != '"')
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length + (text[length] == '"');
}

static bool is_beyond_reals(const char *token, size_t length)
{
    if (!strchr("0123456789-NI", token[0]))
        return false;
    char *end;
    return !isfinite(strtod(token, &end)) && end == token + length;
}

static void make_standard(const char *text, size_t size, struct output *out)
{
    for (size_t at = 0, length; at < size; at += length) {
        const char *token = text + at;
        length = token_length(token);
        bool is_marked = length > 1 && is_beyond_reals(token, length);
        if (is_marked)
            put(out, MARK, strlen(MARK));
        put(out, token, length);
        if (is_marked)
            put(out, "\"", 1);
        else if (length > SAFE_DIGITS && strspn(token, "-0123456789") == length)
            put(out, ".0", 2);
    }
}

static attn_status parse_terminated(const char *text, size_t length, const char *what,
                                    json_t **object)
{
    struct number_style style;
    TRY(plain_numbers_begin(&style));
    struct output out = {0};
    make_standard(text, length, &out);
    out = (struct output){heap_allocate((int64_t)out.size, 1), 0};
    if (out.bytes)
        make_standard(text, length, &out);
    plain_numbers_end(&style);
    attn_status status =
        out.bytes ? parse_json_with(0, out.bytes, out.size, what, object) : OUT_OF_MEMORY(what);
    heap_free(out.bytes);
    return status;
}

attn_status parse_python_json(const char *text, size_t length, const char *what, json_t **object)
{
    char *copy = heap_allocate((int64_t)length + 1, 1);
    if (!copy)
        return OUT_OF_MEMORY(what);
    memcpy(copy, text, length);
    size_t skipped = starts_with(copy, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    attn_status status = parse_terminated(copy + skipped, length - skipped, what, object);
    heap_free(copy);
    return status;
}

attn_status format_json(const json_t *object, size_t flags, char **text, size_t *length)
{
    struct number_style style;
    TRY(plain_numbers_begin(&style));
    *length = json_dumpb(object, NULL, 0, flags);
    *text = *length ? heap_allocate((int64_t)*length + 1, 1) : NULL;
    bool is_whole = *text && json_dumpb(object, *text, *length, flags) == *length;
    plain_numbers_end(&style);
    if (is_whole)
        return ATTN_OK;
    heap_free(*text);
    *text = NULL;
    return OUT_OF_MEMORY("a JSON text");
}

static bool is_marked_number(const char *token, size_t length)
{
    size_t mark = strlen(MARK);
    return length > mark + 1 && starts_with(token, MARK) &&
           mark + strspn(token + mark, NUMBER_CHARACTERS) + 1 == length;
}

attn_status format_python_json(const json_t *object, char **text, size_t *length)
{
    TRY(format_json(object, JSON_INDENT(2), text, length));
    struct output out = {*text, 0}; /* In place, since the text only shrinks. */
    for (size_t at = 0, size; at < *length; at += size) {
        const char *token = *text + at;
        size = token_length(token);
        if (is_marked_number(token, size))
            put(&out, token + strlen(MARK), size - strlen(MARK) - 1);
        else
            put(&out, token, size);
    }
    put(&out, "\n", 1);
    *length = out.size;
    return ATTN_OK;
}
