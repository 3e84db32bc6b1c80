/* The fields of a tab-separated row. */
#ifndef TOOLS_TEXT_FIELDS_H
#define TOOLS_TEXT_FIELDS_H

#include <string.h>

#include "base/buffer.h"

static inline bool opens_quote(struct text text)
{
    return text_starts_with(text, "\"");
}

/* The size of the row's first field, up to a tab or the end. With `quoted`, a field that starts
 * with a quotation mark is read as spreadsheets write it, and gives -1 if it is not so written. */
static inline int64_t field_size(struct text row, bool quoted)
{
    if (!quoted || !opens_quote(row)) {
        const char *tab = memchr(row.bytes, '\t', row.size);
        return tab ? tab - row.bytes : (int64_t)row.size;
    }
    for (size_t at = 1; at < row.size; at++) {
        if (row.bytes[at] != '"')
            continue;
        at++;
        if (at == row.size || row.bytes[at] == '\t')
            return (int64_t)at;
        if (row.bytes[at] != '"')
            break;
    }
    return -1;
}

/* The text of a field that field_size() accepted as quoted. It may be kept in `room`. */
static inline struct text field_unquote(struct text field, struct buffer *room)
{
    if (!opens_quote(field))
        return field;
    char *bytes = buffer_reserve(room, field.size);
    size_t size = 0;
    for (size_t at = 1; at + 1 < field.size; at += field.bytes[at] == '"' ? 2 : 1)
        bytes[size++] = field.bytes[at];
    return (struct text){bytes, size};
}

/* Whether all of the row's quotation marks are where a spreadsheet would put them. */
static inline bool row_looks_quoted(struct text row)
{
    for (;;) {
        int64_t size = field_size(row, true);
        if (size < 0 || (!opens_quote(row) && memchr(row.bytes, '"', (size_t)size)))
            return false;
        if ((size_t)size == row.size)
            return true;
        row = text_after(row, (size_t)size + 1);
    }
}

#endif
