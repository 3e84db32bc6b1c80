#include "model/import/settings.h"

#include <float.h>

#include "io/json.h"

const json_t *setting(const struct settings *self, const char *key)
{
    const json_t *value = member_of(self->object, key);
    return json_is_null(value) ? NULL : value;
}

static void mistrust(struct settings *self, const char *key, const char *wanted)
{
    if (self->status == ATTN_OK)
        self->status = FAIL(ATTN_BAD_FILE, "'%s' must be %s", key, wanted);
}

static bool is_integer_from(const json_t *value, int32_t least)
{
    return json_is_integer(value) && json_integer_value(value) >= least &&
           json_integer_value(value) <= INT32_MAX;
}

int32_t size_setting(struct settings *self, const char *key, int32_t fallback)
{
    const json_t *value = setting(self, key);
    if (is_integer_from(value, 1))
        return (int32_t)json_integer_value(value);
    if (value)
        mistrust(self, key, "a whole number from 1 to 2147483647");
    return fallback;
}

int32_t id_setting(struct settings *self, const char *key, int32_t fallback)
{
    const json_t *value = setting(self, key);
    const json_t *id = json_is_array(value) ? json_array_get(value, 0) : value;
    if (is_integer_from(id, 0))
        return (int32_t)json_integer_value(id);
    if (value)
        mistrust(self, key, "a token id");
    return fallback;
}

bool flag_setting(struct settings *self, const char *key, bool fallback)
{
    const json_t *value = setting(self, key);
    if (value && !json_is_boolean(value))
        mistrust(self, key, "true or false");
    return json_is_boolean(value) ? json_is_true(value) : fallback;
}

float real_setting(struct settings *self, const char *key, float fallback)
{
    const json_t *value = setting(self, key);
    if (json_number_value(value) >= FLT_MIN && json_number_value(value) <= FLT_MAX)
        return (float)json_number_value(value);
    if (value)
        mistrust(self, key, "a number above 0");
    return fallback;
}

const char *text_setting(struct settings *self, const char *key, const char *fallback)
{
    const json_t *value = setting(self, key);
    if (json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value))
        return json_string_value(value);
    if (value)
        mistrust(self, key, "a string");
    return fallback;
}

void refuse_setting(struct settings *self, const char *key, const char *advice)
{
    const json_t *value = setting(self, key);
    const char *shown = json_is_string(value)    ? json_string_value(value)
                        : json_is_boolean(value) ? (json_is_true(value) ? "true" : "false")
                                                 : NULL;
    if (self->status == ATTN_OK)
        self->status =
            FAIL(ATTN_UNSUPPORTED, "'%s' is %.100s, which libattn %s does not support; %s", key,
                 shown ? shown : "set to a value", attn_version(), advice);
}

bool is_set(const json_t *value)
{
    return json_is_true(value) || json_number_value(value) != 0 || json_array_size(value) ||
           json_object_size(value) || json_string_length(value);
}

void refuse_if_set(struct settings *self, const char *const *keys, const char *advice)
{
    for (; *keys; keys++) {
        if (is_set(setting(self, *keys)))
            refuse_setting(self, *keys, advice);
    }
}

bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

bool is_listed(const json_t *list, const char *text)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *entry = json_string_value(json_array_get(list, i));
        if (entry && strcmp(entry, text) == 0)
            return true;
    }
    return false;
}
