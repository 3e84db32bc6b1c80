/* Parsing untrusted JSON. */
#ifndef ATTN_IO_JSON_H
#define ATTN_IO_JSON_H

#include <jansson.h>

#include "core/status.h"

/* Parses an object, which is the caller's on failure too. `what` names the text in messages. */
attn_status parse_json_object(const char *text, size_t length, const char *what, json_t **object);

#endif
