/* Parsing untrusted JSON, and looking into its objects.
 *
 * json_object_get() and json_object_iter_next(), and so json_object_foreach(), are never called:
 * json-c exports those names too, and a host's copy of it may take Jansson's place. */
#ifndef ATTN_IO_JSON_H
#define ATTN_IO_JSON_H

#include <jansson.h>

#include "core/status.h"

/* Parses an object, which is the caller's on failure too. `what` names the text in messages. */
attn_status parse_json_object(const char *text, size_t length, const char *what, json_t **object);

/* The same with Jansson's decoding flags, where that one refuses a key that comes twice. */
attn_status parse_json_with(size_t flags, const char *text, size_t length, const char *what,
                            json_t **object);

/* NULL if there is no such member, or no such object. */
json_t *member_of(const json_t *object, const char *key);

/* Visits an object's members in order, up to the first failure. Keys last as long as the object. */
typedef attn_status member_function(void *job, const char *key, json_t *value);
attn_status visit_members(json_t *object, member_function *visit, void *job);

#endif
