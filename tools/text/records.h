/* The texts in a line of JSON Lines. */
#ifndef TOOLS_TEXT_RECORDS_H
#define TOOLS_TEXT_RECORDS_H

#include "base/buffer.h"
#include "base/common.h"

/* Replaces each of `texts` by the value of its field, but where the name is empty.
 *
 * A name is a key of the line's object or, failing that, a path such as `translation.en` or
 * `answers.0`. A whole number counts as its digits, and null as no text. On failure, appends the
 * cause to `problem`. */
bool record_read(struct text line, const struct text names[SIDES], struct buffer texts[SIDES],
                 struct buffer *problem);

/* Whether the line is a JSON object that has members. */
bool is_record(struct text line);

#endif
