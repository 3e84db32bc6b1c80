/* From stored settings to a search's options. */
#include <float.h>

#include "core/arithmetic.h"
#include "core/options.h"
#include "model/settings/settings.h"

struct reader {
    const json_t *general;
    const json_t *task; /* The entry for the source's prefix, which comes first; or NULL. */
    const char *prefix;
    attn_status status; /* Of the first value that is wrong. */
};

static attn_status match_task(void *job, const char *name, json_t *entry)
{
    struct reader *self = job;
    const char *prefix = json_string_value(member_of(entry, "prefix"));
    /* A prefix means the same without its final space. */
    size_t length = prefix ? strlen(prefix) : 0;
    while (length > 0 && prefix[length - 1] == ' ')
        length--;
    (void)name;
    if (length > 0 && strncmp(prefix, self->prefix, length) == 0 &&
        !self->prefix[length + strspn(self->prefix + length, " ")])
        self->task = entry;
    return ATTN_OK;
}

static const json_t *find(const struct reader *self, const char *key)
{
    const json_t *value = stored_value(self->task, key);
    return value ? value : stored_value(self->general, key);
}

static void mistrust(struct reader *self, const char *key, const char *wanted)
{
    self->status = self->status == ATTN_OK ? refuse_value(key, wanted) : self->status;
}

/* These give ATTN_UNSET for a missing value. */
static int32_t count_in(struct reader *self, const json_t *value, const char *key)
{
    if (json_is_number(value) && json_number_value(value) >= 0)
        return json_number_value(value) < INT32_MAX ? (int32_t)json_number_value(value) : INT32_MAX;
    if (value)
        mistrust(self, key, "a whole number");
    return ATTN_UNSET;
}

static float real_in(struct reader *self, const json_t *value, const char *key)
{
    if (json_is_number(value) && json_number_value(value) >= -FLT_MAX &&
        json_number_value(value) <= FLT_MAX)
        return (float)json_number_value(value);
    if (value)
        mistrust(self, key, "a finite number");
    return ATTN_UNSET;
}

static void read_count(struct reader *self, const char *key, int32_t *option)
{
    *option = *option == ATTN_UNSET ? count_in(self, find(self, key), key) : *option;
}

static void read_real(struct reader *self, const char *key, float *option)
{
    *option = *option == ATTN_UNSET ? real_in(self, find(self, key), key) : *option;
}

/* Transformers' older key for a length counts the start token, and its newer one does not. */
static int32_t length_in(struct reader *self, const json_t *object, const char *new_key,
                         const char *old_key)
{
    int32_t length = count_in(self, stored_value(object, new_key), new_key);
    if (length != ATTN_UNSET)
        return length;
    length = count_in(self, stored_value(object, old_key), old_key);
    return length > 0 ? length - 1 : length;
}

static void read_lengths(struct reader *self, const json_t *object, attn_search_options *o)
{
    if (o->min_length == ATTN_UNSET)
        o->min_length = length_in(self, object, "min_new_tokens", "min_length");
    if (o->max_length != ATTN_UNSET || o->max_length_ratio != ATTN_UNSET)
        return;
    const json_t *limit = stored_value(object, LIMIT_KEY);
    if (limit) {
        o->max_length = count_in(self, json_array_get(limit, 0), LIMIT_KEY);
        o->max_length_ratio = real_in(self, json_array_get(limit, 1), LIMIT_KEY);
    } else {
        o->max_length = length_in(self, object, "max_new_tokens", "max_length");
        o->max_length_ratio = o->max_length == ATTN_UNSET ? ATTN_UNSET : 0;
    }
}

static void read_ranking(struct reader *self, attn_search_options *o)
{
    read_count(self, PENALTY_KEY, &o->length_penalty);
    read_real(self, "length_penalty", &o->length_alpha);
    read_real(self, COVERAGE_KEY, &o->coverage_penalty);
    const json_t *stops_early = find(self, "early_stopping");
    if (o->stopping == ATTN_UNSET && stops_early)
        o->stopping = json_is_true(stops_early)     ? ATTN_STOP_BEAM_ENDED
                      : json_is_string(stops_early) ? ATTN_STOP_EXACT /* "never" */
                                                    : ATTN_STOP_BEAM_SETTLED;
}

/* A key that changes the search unless it has its neutral value, or is empty. */
struct unsupported {
    const char *key;
    double neutral;
};

static void refuse(struct reader *self, const attn_search_options *o,
                   const struct unsupported *keys)
{
    for (; keys->key && self->status == ATTN_OK && !(o->flags & ATTN_SEARCH_SKIP_UNSUPPORTED);
         keys++) {
        const json_t *value = find(self, keys->key);
        if (json_is_true(value) || json_array_size(value) || json_object_size(value) ||
            json_string_length(value) ||
            (json_is_number(value) && json_number_value(value) != keys->neutral))
            self->status = FAIL(ATTN_UNSUPPORTED,
                                "the model's search setting '%s' is one that libattn %s does not "
                                "support; to search "
                                "without it, skip it (--skip-unsupported, skip_unsupported=True, "
                                "ATTN_SEARCH_SKIP_UNSUPPORTED)",
                                keys->key, attn_version());
    }
}

static void read_sampling(struct reader *self, attn_search_options *o)
{
    enum {
        TRANSFORMERS_TOP_K = 50
    };
    static const struct unsupported filters[] = {{"typical_p", 1},  {"min_p", 0},
                                                 {"top_h", 0},      {"epsilon_cutoff", 0},
                                                 {"eta_cutoff", 0}, {0}};
    static const struct unsupported beam_sampling[] = {{"num_beams", 1}, {0}};
    bool is_left =
        (o->flags & (ATTN_SEARCH_SAMPLE | ATTN_SEARCH_SAMPLE_UNSET)) == ATTN_SEARCH_SAMPLE_UNSET;
    bool is_chosen = is_left && o->beam <= 1 && json_is_true(find(self, "do_sample"));
    if (is_chosen) {
        refuse(self, o, filters);
        if (o->beam == ATTN_UNSET)
            refuse(self, o, beam_sampling);
        o->flags = (o->flags & ~ATTN_SEARCH_SAMPLE_UNSET) | ATTN_SEARCH_SAMPLE;
        o->beam = o->beam == ATTN_UNSET ? (int32_t)greater(o->n_best, 1) : o->beam;
    }
    if (!(o->flags & ATTN_SEARCH_SAMPLE))
        return;
    read_real(self, "temperature", &o->temperature);
    read_count(self, "top_k", &o->top_k);
    read_real(self, "top_p", &o->top_p);
    o->top_k = is_chosen && o->top_k == ATTN_UNSET ? TRANSFORMERS_TOP_K : o->top_k;
}

static void read_beam(struct reader *self, attn_search_options *o)
{
    static const struct unsupported other_searches[] = {
        {"num_beam_groups", 1}, {"penalty_alpha", 0}, {"dola_layers", 0}, {0}};
    if (o->beam != ATTN_UNSET || o->flags & ATTN_SEARCH_SAMPLE)
        return;
    refuse(self, o, other_searches);
    read_count(self, "num_beams", &o->beam);
    o->beam = o->beam == ATTN_UNSET ? o->beam : (int32_t)greater(o->beam, o->n_best);
}

attn_status apply_settings(const json_t *settings, const char *prefix, attn_search_options *options)
{
    static const struct unsupported rules[] = {{"force_words_ids", 0},
                                               {"constraints", 0},
                                               {"sequence_bias", 0},
                                               {"encoder_no_repeat_ngram_size", 0},
                                               {"encoder_repetition_penalty", 1},
                                               {"exponential_decay_length_penalty", 0},
                                               {"guidance_scale", 1},
                                               {"watermarking_config", 0},
                                               {"stop_strings", 0},
                                               {0}};
    static const struct unsupported forcing[] = {{"forced_decoder_ids", 0}, {0}};
    struct reader self = {.general = settings, .prefix = prefix};
    json_t *tasks = member_of(settings, TASKS_KEY);
    if (prefix && json_is_object(tasks))
        TRY(visit_members(tasks, match_task, &self));
    refuse(&self, options, rules);
    if (!options->prompts)
        refuse(&self, options, forcing);
    read_sampling(&self, options);
    read_beam(&self, options);
    read_lengths(&self, self.task, options);
    read_lengths(&self, self.general, options);
    read_ranking(&self, options);
    read_count(&self, "no_repeat_ngram_size", &options->no_repeat_ngram);
    if (options->repetition_penalty == ATTN_UNSET)
        options->repetition_penalty =
            real_in(&self, find(&self, "repetition_penalty"), "repetition_penalty");
    return self.status;
}

attn_status attn_model_search_options(const attn_model *model, const char *prefix,
                                      attn_search_options *options)
{
    REQUIRE_SET(model);
    REQUIRE_SET(options);
    attn_search_options known;
    TRY(search_options_read(&known, options));
    json_t *settings = NULL;
    attn_status status = parse_settings(model, &settings);
    status = status == ATTN_OK ? apply_settings(settings, prefix, &known) : status;
    json_decref(settings);
    TRY(status);
    return OPTIONS_WRITE(options, options->size, &known);
}
