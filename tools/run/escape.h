/* Writing text so that it stays text. Bytes that are not UTF-8 become U+FFFD. */
#ifndef TOOLS_RUN_ESCAPE_H
#define TOOLS_RUN_ESCAPE_H

#include "base/buffer.h"

/* As part of one line: control characters become spaces, but for those of direction. */
void append_plain(struct buffer *out, struct text text);

/* As the content of an XML element. */
void append_xml(struct buffer *out, struct text text);

/* As a JSON string, with its quotes. */
void append_json(struct buffer *out, struct text text);

/* JSON has no infinity or NaN: they become null. */
void append_json_number(struct buffer *out, float number);
void append_json_numbers(struct buffer *out, const float *numbers, int32_t count);

#endif
