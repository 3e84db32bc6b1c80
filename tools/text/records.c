#include "text/records.h"

#include <jansson.h>
#include <string.h>

enum {
    MOST_KEYS_SHOWN = 12
};

static json_t *parse(struct text line, json_error_t *error)
{
    const size_t flags = JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;
    json_t *record = json_loadb(line.bytes, line.size, flags, error);
    /* Hashes and ids overflow Jansson's integers, in fields that nobody asked for. */
    if (!record && json_error_code(error) == json_error_numeric_overflow)
        record = json_loadb(line.bytes, line.size, flags | JSON_DECODE_INT_AS_REAL, error);
    return record;
}

static json_t *child(json_t *parent, struct text name)
{
    if (!json_is_array(parent))
        return json_object_getn(parent, name.bytes, name.size);
    size_t index = 0;
    for (size_t i = 0; i < name.size; i++) {
        if (name.bytes[i] < '0' || name.bytes[i] > '9' || index > json_array_size(parent))
            return NULL;
        index = 10 * index + (size_t)(name.bytes[i] - '0');
    }
    return name.size ? json_array_get(parent, index) : NULL;
}

/* Leaves `parent` at the last value on the way. */
static json_t *find(json_t **parent, struct text name)
{
    for (;;) {
        json_t *value = child(*parent, name);
        const char *dot = memchr(name.bytes, '.', name.size);
        if (value || !dot)
            return value;
        size_t size = (size_t)(dot - name.bytes);
        value = child(*parent, (struct text){name.bytes, size});
        if (!value)
            return NULL;
        *parent = value;
        name = text_after(name, size + 1);
    }
}

static void list_keys(json_t *object, struct buffer *problem)
{
    int shown = 0;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        if (shown == MOST_KEYS_SHOWN) {
            buffer_printf(problem, ", ...");
            return;
        }
        buffer_printf(problem, "%s'%.80s'", shown++ ? ", " : "; the keys there are ",
                      json_object_iter_key(at));
    }
}

static bool take_text(json_t *value, struct text name, struct buffer *text, struct buffer *problem)
{
    text->size = 0;
    if (json_is_integer(value))
        buffer_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else
        buffer_append(text, (struct text){json_string_value(value), json_string_length(value)});
    bool has_nul = strlen(text->bytes) < text->size;
    if (!has_nul && (json_is_string(value) || json_is_integer(value) || json_is_null(value)))
        return true;

    const int size = (int)name.size;
    buffer_printf(problem, "the field '%.*s' ", size, name.bytes);
    if (has_nul)
        buffer_printf(problem, "has a NUL character");
    else if (json_is_array(value))
        buffer_printf(problem, "is a list, not a string; name an item, such as '%.*s.0'", size,
                      name.bytes);
    else if (json_is_object(value))
        buffer_printf(problem, "is an object, not a string; name a member, as '%.*s.KEY'", size,
                      name.bytes);
    else
        buffer_printf(problem, "is not a string; put its value in quotation marks");
    list_keys(value, problem);
    return false;
}

static bool read_field(json_t *record, struct text name, struct buffer *text,
                       struct buffer *problem)
{
    json_t *value = find(&record, name);
    if (value)
        return take_text(value, name, text, problem);
    buffer_printf(problem, "no field '%.*s'", (int)name.size, name.bytes);
    if (json_is_array(record))
        buffer_printf(problem, " in a list; if it is a list of records, put one on each line, for "
                               "example with jq -c '.[]'");
    list_keys(record, problem);
    return false;
}

bool record_read(struct text line, const struct text names[SIDES], struct buffer texts[SIDES],
                 struct buffer *problem)
{
    json_error_t error;
    json_t *record = parse(line, &error);
    if (!record) {
        buffer_printf(problem, "not valid JSON at character %d: %s", error.column, error.text);
        if (json_error_code(&error) == json_error_premature_end_of_input)
            buffer_printf(problem, "; each record must be whole on one line, as jq -c writes it");
        return false;
    }
    bool is_read = true;
    for (int side = 0; side < SIDES && is_read; side++)
        is_read = !names[side].size || read_field(record, names[side], &texts[side], problem);
    json_decref(record);
    return is_read;
}

bool is_record(struct text line)
{
    json_error_t error;
    json_t *record = text_starts_with(line, "{") ? parse(line, &error) : NULL;
    bool has_members = json_object_size(record) > 0;
    json_decref(record);
    return has_members;
}
