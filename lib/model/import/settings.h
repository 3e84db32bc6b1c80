/* Reading a configuration's settings. One that is absent or null takes its fallback. */
#ifndef ATTN_IMPORT_SETTINGS_H
#define ATTN_IMPORT_SETTINGS_H

#include <jansson.h>

#include "model/model.h"

/* Reading goes on past a failure, of which the first is kept, with its message. */
struct settings {
    const json_t *object;
    attn_status status;
};

/* NULL if it is absent or null. */
const json_t *setting(const struct settings *self, const char *key);

int32_t size_setting(struct settings *self, const char *key, int32_t fallback); /* From 1. */
int32_t id_setting(struct settings *self, const char *key,
                   int32_t fallback); /* Or a list's first. */
bool flag_setting(struct settings *self, const char *key, bool fallback);
float real_setting(struct settings *self, const char *key, float fallback);
const char *text_setting(struct settings *self, const char *key, const char *fallback);

/* Fails with ATTN_UNSUPPORTED, showing the setting's value and then the advice. */
void refuse_setting(struct settings *self, const char *key, const char *advice);

/* Whether a value is not absent, null, false, zero or empty. */
bool is_set(const json_t *value);

/* Refuses each of these keys, up to a NULL, that is set. */
void refuse_if_set(struct settings *self, const char *const *keys, const char *advice);

/* `names` ends with NULL. */
bool is_among(const char *name, const char *const *names);

/* Whether a value is a list that has this string. */
bool is_listed(const json_t *list, const char *text);

#endif
