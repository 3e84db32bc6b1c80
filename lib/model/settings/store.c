/* From a search's options to stored settings. */
#include <math.h>

#include "io/python_json.h"
#include "model/settings/settings.h"

struct editor {
    json_t *settings;
    const char *key;
    attn_status status;
};

static attn_status drop_from_task(void *job, const char *name, json_t *entry)
{
    (void)name;
    (void)json_object_del(entry, ((const struct editor *)job)->key);
    return ATTN_OK;
}

static void drop_key(struct editor *self, const char *key)
{
    json_t *tasks = member_of(self->settings, TASKS_KEY);
    self->key = key;
    (void)json_object_del(self->settings, key);
    if (self->status == ATTN_OK && json_is_object(tasks))
        self->status = visit_members(tasks, drop_from_task, self);
}

/* Takes over the value, which is NULL if there was no memory for it. */
static void store(struct editor *self, const char *key, json_t *value)
{
    drop_key(self, key);
    if (json_object_set_new(self->settings, key, value) != 0)
        self->status = OUT_OF_MEMORY("the search settings");
}

static void store_count(struct editor *self, const char *key, int32_t value)
{
    if (value != ATTN_UNSET)
        store(self, key, json_integer(value));
}

static void store_real(struct editor *self, const char *key, double value)
{
    if (value != ATTN_UNSET)
        store(self, key, json_real(value));
}

/* Transformers knows only fixed limits, so it gets that of a long source. */
static void store_limit(struct editor *self, const attn_search_options *complete, int32_t positions)
{
    enum {
        LONG_SOURCE = 256
    };
    double fixed = complete->max_length + (double)complete->max_length_ratio * LONG_SOURCE;
    drop_key(self, "max_length");
    drop_key(self, LIMIT_KEY);
    store_count(self, "max_new_tokens",
                (int32_t)fmax(1, fmin(fixed, positions ? positions : INT32_MAX)));
    if (complete->max_length_ratio > 0)
        store(self, LIMIT_KEY,
              json_pack("[if]", complete->max_length, (double)complete->max_length_ratio));
}

static void store_all(struct editor *self, const attn_search_options *o,
                      const attn_search_options *complete, int32_t positions)
{
    bool samples = o->flags & ATTN_SEARCH_SAMPLE;
    if (samples || !(o->flags & ATTN_SEARCH_SAMPLE_UNSET) || o->beam > 1)
        store(self, "do_sample", json_boolean(samples));
    store_count(self, "num_beams", samples ? 1 : o->beam);
    if (o->min_length != ATTN_UNSET)
        drop_key(self, "min_length");
    store_count(self, "min_new_tokens", o->min_length);
    if (o->max_length != ATTN_UNSET || o->max_length_ratio != ATTN_UNSET)
        store_limit(self, complete, positions);
    store_count(self, PENALTY_KEY, o->length_penalty);
    store_real(self, "length_penalty", o->length_alpha);
    if (o->stopping != ATTN_UNSET)
        store(self, "early_stopping",
              o->stopping == ATTN_STOP_EXACT ? json_string("never")
                                             : json_boolean(o->stopping == ATTN_STOP_BEAM_ENDED));
    store_real(self, COVERAGE_KEY, o->coverage_penalty);
    store_count(self, "no_repeat_ngram_size", o->no_repeat_ngram);
    store_real(self, "temperature", o->temperature);
    /* Where sampling is stored without it, Transformers' default would apply. */
    bool needs_top_k = samples && !stored_value(self->settings, "top_k");
    store_count(self, "top_k", needs_top_k ? complete->top_k : o->top_k);
    store_real(self, "top_p", o->top_p);
    if (o->repetition_penalty != ATTN_UNSET)
        store_real(self, "repetition_penalty", complete->repetition_penalty);
}

static attn_status write_asset(attn_model *model, const json_t *settings)
{
    enum {
        FLOAT_DIGITS = 7
    };
    if (json_object_size(settings) == 0)
        return ATTN_OK;
    char *text = NULL;
    size_t length;
    attn_status status = format_json(settings, JSON_REAL_PRECISION(FLOAT_DIGITS), &text, &length);
    status = status == ATTN_OK ? attn_model_set_asset(model, SETTINGS_ASSET, text, length) : status;
    heap_free(text);
    return status;
}

attn_status attn_model_set_search(attn_model *model, const attn_search_options *options)
{
    REQUIRE_SET(model);
    REQUIRE_SET(options);
    attn_search_options known;
    TRY(search_options_read(&known, options));
    attn_search_options complete = known;
    search_options_complete(&complete);
    TRY(check_search_settings(&complete));

    struct editor self = {0};
    self.status = parse_settings(model, &self.settings);
    self.settings = self.settings ? self.settings : json_object();
    if (self.status == ATTN_OK && !self.settings)
        self.status = OUT_OF_MEMORY("the search settings");
    if (self.status == ATTN_OK)
        store_all(&self, &known, &complete, model->options.max_positions);
    attn_status status = self.status == ATTN_OK ? write_asset(model, self.settings) : self.status;
    json_decref(self.settings);
    return status;
}
