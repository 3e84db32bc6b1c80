/* The fields of a tab-separated row. */
#ifndef TOOLS_TEXT_FIELDS_H
#define TOOLS_TEXT_FIELDS_H

#include "base/buffer.h"

/* The size of the row's first field, up to a tab or the end. With `quoted`, a field that starts
 * with a quotation mark is read as spreadsheets write it, and gives -1 if it is not so written. */
int64_t field_size(struct text row, bool quoted);

/* The text of a field that field_size() accepted as quoted. It may be kept in `room`. */
struct text field_unquote(struct text field, struct buffer *room);

/* Whether all of the row's quotation marks are where a spreadsheet would put them. */
bool row_looks_quoted(struct text row);

#endif
