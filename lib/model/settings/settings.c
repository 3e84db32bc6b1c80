#include "model/settings/settings.h"

#include "io/python_json.h"

attn_status parse_settings(const attn_model *model, json_t **settings)
{
    size_t size;
    const char *text = attn_model_asset(model, SETTINGS_ASSET, &size);
    return text ? parse_python_json(text, size, SETTINGS_ASSET, settings) : ATTN_OK;
}

const json_t *stored_value(const json_t *settings, const char *key)
{
    const json_t *value = member_of(settings, key);
    return json_is_null(value) ? NULL : value;
}

attn_status refuse_value(const char *key, const char *wanted)
{
    return FAIL(ATTN_BAD_FILE, "the model's search setting '%s' must be %s", key, wanted);
}
