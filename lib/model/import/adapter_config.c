#include "model/import/adapter_config.h"

#include <math.h>
#include <stdlib.h>

#include "io/json.h"
#include "model/import/pattern.h"
#include "model/import/settings.h"

#define ADVICE "merge the adapter with PEFT's merge_and_unload(), and save that model"

enum {
    MAX_PATTERNS = 4096
};

/* clang-format off */
static const char *const followed[] = {
    "peft_type", "r", "lora_alpha", "rank_pattern", "alpha_pattern", "use_rslora", "use_dora",
    "lora_bias", "bias", "modules_to_save", "init_lora_weights", "target_modules",
    "exclude_modules", "layers_to_transform", "layers_pattern", NULL};

/* Notes, settings of training alone, and ones that PEFT ignores in these families. */
static const char *const inert[] = {
    "auto_mapping", "base_model_name_or_path", "revision", "task_type", "peft_version",
    "inference_mode", "lora_dropout", "eva_config", "runtime_config", "qalora_group_size",
    "megatron_core", "fan_in_fan_out", "merge_weights", NULL};

/* The other ways to start an adapter change the base's weights too. */
static const char *const plain_starts[] = {"gaussian", "eva", "orthogonal", NULL};
/* clang-format on */

static attn_status check_key(void *job, const char *key, json_t *value)
{
    struct settings *config = job;
    if (is_set(value) && !is_among(key, followed) && !is_among(key, inert))
        refuse_setting(config, key, ADVICE);
    return config->status;
}

attn_status check_adapter_config(json_t *object)
{
    struct settings config = {object, ATTN_OK};
    if (strcmp(text_setting(&config, "peft_type", "LORA"), "LORA") != 0)
        refuse_setting(&config, "peft_type", "it merges LORA adapters");
    const char *start = json_string_value(setting(&config, "init_lora_weights"));
    if (start && !is_among(start, plain_starts))
        refuse_setting(&config, "init_lora_weights", ADVICE);
    /* Whether the stacks then read the copy or the original depends on the libraries' versions. */
    if (is_listed(setting(&config, "modules_to_save"), "shared"))
        refuse_setting(&config, "modules_to_save", "for \"shared\", " ADVICE);
    if (json_object_size(setting(&config, "alpha_pattern")) > MAX_PATTERNS)
        refuse_setting(&config, "alpha_pattern", "it has too many entries");
    TRY(config.status);
    return visit_members(object, check_key, &config);
}

attn_status refuse_lone_adapter(const struct folder *folder)
{
    json_t *config = NULL;
    attn_status status = read_json(folder, ADAPTER_CONFIG, &config);
    const char *base = json_string_value(member_of(config, "base_model_name_or_path"));
    if (status == ATTN_OK)
        status = blame(folder->path,
                       FAIL(ATTN_IO_ERROR,
                            "it holds an adapter, but not its base model%s%.200s; name the base's "
                            "folder as the model, and this one as the adapter (--adapter)",
                            base ? ", " : "", base ? base : ""));
    json_decref(config);
    return status;
}

/* Whether a list has the module's name, or its last parts. */
static bool lists_module(const json_t *list, const char *module)
{
    for (const char *tail = module; tail; tail = strchr(tail, '.') ? strchr(tail, '.') + 1 : NULL) {
        if (is_listed(list, tail))
            return true;
    }
    return false;
}

/* `layers` is a number or a list of them. A module's layer is the first number in its name. */
static bool is_in_layers(const json_t *layers, const char *module)
{
    const char *digits = strpbrk(module, "0123456789");
    json_int_t layer = digits ? strtol(digits, NULL, 10) : -1;
    bool is_in = json_is_integer(layers) ? json_integer_value(layers) == layer : !is_set(layers);
    for (size_t i = 0; i < json_array_size(layers); i++)
        is_in = is_in || json_integer_value(json_array_get(layers, i)) == layer;
    return is_in;
}

/* PEFT saves the factors of just the modules that these keys choose, and would skip any others.
 * So where a pattern is beyond us, the tensors are believed. */
static attn_status check_targeted(const struct settings *config, const char *module)
{
    const json_t *targets = setting(config, "target_modules");
    const json_t *excluded = setting(config, "exclude_modules");
    const char *pattern = json_string_value(targets);
    bool is_targeted = !json_is_array(targets) || is_listed(targets, module) ||
                       (lists_module(targets, module) &&
                        is_in_layers(setting(config, "layers_to_transform"), module));
    bool is_excluded = lists_module(excluded, module);
    if (pattern && is_plain_pattern(pattern) && strcmp(pattern, "all-linear") != 0)
        TRY(match_pattern(pattern, module, false, &is_targeted));
    if (json_is_string(excluded) && is_plain_pattern(json_string_value(excluded)))
        TRY(match_pattern(json_string_value(excluded), module, false, &is_excluded));
    REQUIRE_SOUND(is_targeted && !is_excluded,
                  "the adapter has factors for '%s', which " ADAPTER_CONFIG " does not target",
                  module);
    return ATTN_OK;
}

struct alpha_search {
    struct settings patterns;
    const char *module;
    bool is_found;
    float alpha;
};

static attn_status try_pattern(void *job, const char *pattern, json_t *value)
{
    (void)value;
    struct alpha_search *search = job;
    if (search->is_found)
        return ATTN_OK;
    if (!is_plain_pattern(pattern))
        return FAIL(ATTN_UNSUPPORTED,
                    "'alpha_pattern' has the expression '%.200s', which libattn "
                    "cannot match; " ADVICE,
                    pattern);
    TRY(match_pattern(pattern, search->module, true, &search->is_found));
    if (search->is_found)
        search->alpha = real_setting(&search->patterns, pattern, search->alpha);
    return search->patterns.status;
}

attn_status read_module_settings(json_t *object, const char *module, int64_t stored_rank,
                                 struct module_settings *settings)
{
    struct settings config = {object, ATTN_OK};
    TRY(check_targeted(&config, module));
    json_t *patterns = member_of(object, "alpha_pattern");
    struct alpha_search search = {
        {patterns, ATTN_OK}, module, false, real_setting(&config, "lora_alpha", 8)};
    TRY(config.status);
    if (json_is_object(patterns))
        TRY(visit_members(patterns, try_pattern, &search));
    bool ranks_vary = is_set(setting(&config, "rank_pattern")) && stored_rank > 0;
    settings->rank = ranks_vary ? stored_rank : size_setting(&config, "r", 8);
    float rank = (float)settings->rank;
    settings->scale =
        search.alpha / (flag_setting(&config, "use_rslora", false) ? sqrtf(rank) : rank);
    settings->has_magnitudes = flag_setting(&config, "use_dora", false);
    settings->has_bias = flag_setting(&config, "lora_bias", false);
    return config.status;
}
