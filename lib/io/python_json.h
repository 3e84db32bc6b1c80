/* JSON as Python reads and writes it, with NaN, Infinity and integers of any size. */
#ifndef ATTN_IO_PYTHON_JSON_H
#define ATTN_IO_PYTHON_JSON_H

#include <jansson.h>

#include "core/status.h"

/* parse_json_object() for such a text, which may start with a byte order mark, and in which the
 * last of two equal keys counts. An integer that is too long becomes a real. A number that no real
 * can hold becomes a string of a NUL and its spelling, so only the reader of its key refuses it. */
attn_status parse_python_json(const char *text, size_t length, const char *what, json_t **object);

/* An object's text, in memory from heap_allocate(). It keeps such strings. */
attn_status format_json(const json_t *object, size_t flags, char **text, size_t *length);

/* The same, indented, and with those strings as numbers again. */
attn_status format_python_json(const json_t *object, char **text, size_t *length);

#endif
