/* A model's search settings: its asset `search.settings`, in the keys of Transformers'
 * generation_config.json. Those that start with `attn_` say what Transformers has no key for. */
#ifndef ATTN_MODEL_SETTINGS_H
#define ATTN_MODEL_SETTINGS_H

#include "io/json.h"
#include "model/model.h"

#define SETTINGS_ASSET "search.settings"
#define TASKS_KEY "task_specific_params"
#define LIMIT_KEY "attn_length_limit" /* [max_length, max_length_ratio] */
#define PENALTY_KEY "attn_length_penalty"
#define COVERAGE_KEY "attn_coverage_penalty"

/* The object is the caller's, on failure too. It stays NULL if the model has none. */
attn_status parse_settings(const attn_model *model, json_t **settings);

/* NULL for a key that is missing or null. */
const json_t *stored_value(const json_t *settings, const char *key);

/* ATTN_BAD_FILE, naming the key. */
attn_status refuse_value(const char *key, const char *wanted);

/* read.c: attn_model_search_options(). */
attn_status apply_settings(const json_t *settings, const char *prefix,
                           attn_search_options *options);

/* rules.c: what holds in every search, whatever its options. */
attn_status add_stored_rules(struct policy *policy, struct arena *memory, const attn_model *model,
                             const json_t *settings);

/* Marian was trained without a padding token. Transformers adds one, to start the decoder from. */
bool starts_with_added_pad(const attn_model *model, const json_t *settings);

/* The heads whose weights a speech model gives, each as layer * heads + head. */
attn_status read_alignment_heads(const attn_model *model, const json_t *settings,
                                 struct arena *memory, struct tokens *heads);

#endif
