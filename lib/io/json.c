#include "io/json.h"

#include <errno.h>
#include <string.h>

#include "core/heap.h"
#include "io/numbers.h"
#include "io/refusal.h"

/* Jansson (2.14) reads past a token whose buffer it failed to grow, so first see that there is
 * room for all it can need: that doubling buffer, copies of the strings, and the tree's nodes. */
static bool has_room_to_parse(const char *text, size_t length)
{
    enum {
        PER_CHARACTER = 8,
        PER_NODE = 256
    };
    int64_t nodes = 0;
    bool in_string = false;
    for (size_t i = 0; i < length; i++) {
        in_string ^= text[i] == '"';
        nodes += !in_string && strchr("{[:,", text[i]);
        i += text[i] == '\\';
    }
    void *room = heap_allocate(PER_CHARACTER * (int64_t)length + PER_NODE * nodes, 1);
    bool has_room = room != NULL;
    heap_free(room);
    return has_room;
}

attn_status parse_json_with(size_t flags, const char *text, size_t length, const char *what,
                            json_t **object)
{
    REQUIRE_SOUND(!memchr(text, 0, length), "%s is not JSON: it has a zero byte", what);
    if (!has_room_to_parse(text, length))
        return OUT_OF_MEMORY(what);
    /* Jansson aborts on a real number where the locale's decimal point has several bytes. */
    struct number_style style;
    TRY(plain_numbers_begin(&style));
    json_error_t error;
    errno = 0;
    *object = json_loadb(text, length, flags | JSON_ALLOW_NUL, &error);
    /* It reports most failed allocations as errors of syntax, or with no text at all. */
    bool is_exhausted = !*object && (errno == ENOMEM || !error.text[0]);
    plain_numbers_end(&style);
    if (is_exhausted)
        return OUT_OF_MEMORY(what);
    REQUIRE_SOUND(*object, "%s is not valid JSON: %s", what, error.text);
    REQUIRE_SOUND(json_is_object(*object), "%s is not a JSON object", what);
    return ATTN_OK;
}

attn_status parse_json_object(const char *text, size_t length, const char *what, json_t **object)
{
    return parse_json_with(JSON_REJECT_DUPLICATES, text, length, what, object);
}

json_t *member_of(const json_t *object, const char *key)
{
    return json_object_iter_value(json_object_iter_at((json_t *)object, key));
}

/* Takes the first member off a shallow copy, until none is left. */
attn_status visit_members(json_t *object, member_function *visit, void *job)
{
    json_t *left = json_copy(object);
    attn_status status =
        json_object_size(left) == json_object_size(object) ? ATTN_OK : OUT_OF_MEMORY("the keys");
    while (status == ATTN_OK && json_object_size(left) > 0) {
        void *member = json_object_iter_at(object, json_object_iter_key(json_object_iter(left)));
        const char *key = json_object_iter_key(member);
        status = visit(job, key, json_object_iter_value(member));
        (void)json_object_del(left, key);
    }
    json_decref(left);
    return status;
}
