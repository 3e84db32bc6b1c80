#include "run/escape.h"

#include <math.h>

static int32_t take_character(struct text *text)
{
    int32_t code = utf8_take(text);
    return code == UTF8_INVALID ? REPLACEMENT_CHARACTER : code;
}

static void append_character(struct buffer *out, int32_t code)
{
    char bytes[4];
    buffer_append(out, (struct text){bytes, utf8_encode(code, bytes)});
}

void append_plain(struct buffer *out, struct text text)
{
    while (text.size) {
        int32_t code = take_character(&text);
        append_character(out, is_control(code) && !is_direction_control(code) ? ' ' : code);
    }
}

void append_xml(struct buffer *out, struct text text)
{
    while (text.size) {
        int32_t code = take_character(&text);
        if (code == '<' || code == '>' || code == '&' || code == '"')
            buffer_printf(out, "&#%d;", code);
        else if (code == 0xfffe || code == 0xffff) /* XML forbids them, even as references. */
            append_character(out, REPLACEMENT_CHARACTER);
        else
            append_character(out, is_control(code) ? ' ' : code);
    }
}

void append_json(struct buffer *out, struct text text)
{
    append_character(out, '"');
    while (text.size) {
        int32_t code = take_character(&text);
        if (code == '"' || code == '\\')
            buffer_printf(out, "\\%c", code);
        else if (is_control(code))
            buffer_printf(out, "\\u%04x", (unsigned)code);
        else
            append_character(out, code);
    }
    append_character(out, '"');
}

void append_json_number(struct buffer *out, float number)
{
    if (isfinite(number))
        buffer_printf(out, "%.9g", (double)number);
    else
        buffer_append(out, text_of("null"));
}

void append_json_numbers(struct buffer *out, const float *numbers, int32_t count)
{
    append_character(out, '[');
    for (int32_t i = 0; i < count; i++) {
        if (i)
            append_character(out, ',');
        append_json_number(out, numbers[i]);
    }
    append_character(out, ']');
}
