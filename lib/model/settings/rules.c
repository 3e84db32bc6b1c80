/* From stored settings to the bans and ends of a search. */
#include "core/arithmetic.h"
#include "model/settings/settings.h"

struct list_reader {
    struct policy *policy;
    struct arena *memory;
    const char *key;
};

/* An id outside the vocabulary can never come, and sets `is_possible` to false. */
static attn_status add_ids(const struct list_reader *self, const json_t *ids, struct tokens *list,
                           bool *is_possible)
{
    if (ids && !json_is_array(ids))
        return refuse_value(self->key, "a list");
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const json_t *id = json_array_get(ids, i);
        if (!json_is_integer(id) || json_integer_value(id) < 0)
            return refuse_value(self->key, "made of token ids");
        if (json_integer_value(id) >= self->policy->vocabulary)
            *is_possible = false;
        else if (!tokens_add(list, self->memory, (int32_t)json_integer_value(id)))
            return OUT_OF_MEMORY("the search");
    }
    return ATTN_OK;
}

static attn_status add_list(struct list_reader self, const json_t *settings, const char *key,
                            struct tokens *list)
{
    bool is_possible;
    self.key = key;
    return add_ids(&self, stored_value(settings, key), list, &is_possible);
}

/* Transformers drops a phrase that is only an end token. */
static attn_status add_phrases(struct list_reader self, const json_t *settings)
{
    struct tokens *list = &self.policy->phrases;
    self.key = "bad_words_ids";
    const json_t *phrases = stored_value(settings, self.key);
    if (phrases && !json_is_array(phrases))
        return refuse_value(self.key, "a list of lists");
    for (size_t i = 0; i < json_array_size(phrases); i++) {
        int64_t start = list->count;
        bool is_possible = true;
        TRY(add_ids(&self, json_array_get(phrases, i), list, &is_possible));
        if (!is_possible || list->count == start ||
            (list->count == start + 1 && is_end(self.policy, list->ids[start])))
            list->count = start;
        else if (!tokens_add(list, self.memory, -1))
            return OUT_OF_MEMORY("the search");
    }
    return ATTN_OK;
}

bool starts_with_added_pad(const attn_model *model, const json_t *settings)
{
    static const char family[] = "marian";
    size_t size;
    const char *name = attn_model_asset(model, "pretrained.family", &size);
    const json_t *pad = stored_value(settings, "pad_token_id");
    return size == strlen(family) && memcmp(name, family, size) == 0 &&
           model->options.start_id != model->options.end_id &&
           (!pad || json_integer_value(pad) == model->options.start_id);
}

static attn_status add_times(struct policy *policy, const json_t *settings)
{
    enum {
        ONE_SECOND = 50
    };
    json_int_t no_times = json_integer_value(stored_value(settings, "no_timestamps_token_id"));
    const json_t *latest = stored_value(settings, "max_initial_timestamp_index");
    REQUIRE(no_times > policy->options.end_id && no_times > 0 && no_times + 1 < policy->vocabulary,
            "flags: the model has no times, as its settings have no 'no_timestamps_token_id' that "
            "fits");
    policy->first_time_id = (int32_t)no_times + 1;
    policy->latest_start =
        json_is_integer(latest)
            ? (int32_t)greater(0, lesser(json_integer_value(latest), policy->vocabulary))
            : ONE_SECOND;
    policy->renormalizes = true;
    return ATTN_OK;
}

attn_status add_stored_rules(struct policy *policy, struct arena *memory, const attn_model *model,
                             const json_t *settings)
{
    struct list_reader reader = {policy, memory, NULL};
    if (starts_with_added_pad(model, settings))
        policy->excluded_id = model->options.start_id;
    policy->renormalizes = json_is_true(stored_value(settings, "renormalize_logits"));
    if (policy->options.flags & ATTN_SEARCH_TIMES)
        TRY(add_times(policy, settings));
    if (json_array_size(stored_value(settings, "eos_token_id")) > 1 &&
        policy->options.end_id == model->options.end_id)
        TRY(add_list(reader, settings, "eos_token_id", &policy->ends));
    TRY(add_list(reader, settings, "suppress_tokens", &policy->banned));
    TRY(add_list(reader, settings, "begin_suppress_tokens", &policy->banned_first));
    return add_phrases(reader, settings);
}

attn_status read_alignment_heads(const attn_model *model, const json_t *settings,
                                 struct arena *memory, struct tokens *heads)
{
    static const char key[] = "alignment_heads";
    int32_t layers = model->options.decoder_layers;
    int32_t each = model->options.decoder_heads;
    const json_t *pairs = stored_value(settings, key);
    bool fits = true;
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        json_int_t layer = json_integer_value(json_array_get(pair, 0));
        json_int_t head = json_integer_value(json_array_get(pair, 1));
        if (json_array_size(pair) != 2 || layer < 0 || head < 0)
            return refuse_value(key, "pairs of a layer and a head");
        /* A distilled model may still list those of its teacher. */
        if (layer < layers && head < each && !tokens_have(heads, (int32_t)(layer * each + head)))
            fits = fits && tokens_add(heads, memory, (int32_t)(layer * each + head));
    }
    bool has_none = heads->count == 0;
    for (int32_t i = layers / 2 * each; has_none && i < layers * each; i++)
        fits = fits && tokens_add(heads, memory, i);
    return fits ? ATTN_OK : OUT_OF_MEMORY("the search");
}
