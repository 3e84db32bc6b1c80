#include "model/import/generation.h"

#include "io/json.h"
#include "io/python_json.h"
#include "model/import/settings.h"

/* clang-format off */
const char *const generation_keys[] = {
    "max_length", "max_new_tokens", "min_length", "min_new_tokens", "max_time", "stop_strings",
    "num_beams", "num_beam_groups", "diversity_penalty", "early_stopping", "length_penalty",
    "num_return_sequences", "penalty_alpha", "dola_layers", "constraints", "force_words_ids",
    "do_sample", "temperature", "top_k", "top_p", "min_p", "top_h", "typical_p", "epsilon_cutoff",
    "eta_cutoff", "repetition_penalty", "encoder_repetition_penalty", "no_repeat_ngram_size",
    "encoder_no_repeat_ngram_size", "bad_words_ids", "suppress_tokens", "begin_suppress_tokens",
    "sequence_bias", "exponential_decay_length_penalty", "guidance_scale", "watermarking_config",
    "renormalize_logits", "remove_invalid_values", "token_healing", "forced_decoder_ids",
    "forced_bos_token_id", "forced_eos_token_id", "decoder_start_token_id", "bos_token_id",
    "eos_token_id", "pad_token_id", NULL};
/* clang-format on */

static void read_forced(struct settings *self, const char *key, struct id_list *list)
{
    if (member_of(self->object, key)) /* Null turns a family's own off. */
        list->count = setting(self, key) != NULL;
    list->ids[0] = id_setting(self, key, list->ids[0]);
}

attn_status read_special_tokens(const struct folder *folder, attn_model_options *options,
                                struct token_rules *rules)
{
    struct settings self = {folder->generation ? folder->generation : folder->config, ATTN_OK};
    if (folder->generation)
        rules->last.count = 0;
    options->start_id = id_setting(&self, "decoder_start_token_id", options->start_id);
    options->end_id = id_setting(&self, "eos_token_id", options->end_id);
    read_forced(&self, "forced_bos_token_id", &rules->first);
    read_forced(&self, "forced_eos_token_id", &rules->last);
    return blame_file(folder, folder->generation ? "generation_config.json" : "config.json",
                      self.status);
}

static attn_status keep(void *settings, const char *key, json_t *value)
{
    bool is_note = key[0] == '_' || strcmp(key, "transformers_version") == 0;
    if (!value || json_is_null(value) || is_note || member_of(settings, key))
        return ATTN_OK;
    return json_object_set(settings, key, value) == 0 ? ATTN_OK : OUT_OF_MEMORY("the settings");
}

static attn_status keep_keys(json_t *settings, const json_t *config, const char *const *keys)
{
    for (; *keys; keys++)
        TRY(keep(settings, *keys, member_of(config, *keys)));
    return ATTN_OK;
}

static attn_status gather(const struct folder *folder, json_t *settings)
{
    TRY(folder->generation ? visit_members(folder->generation, keep, settings)
                           : keep_keys(settings, folder->config, generation_keys));
    return keep_keys(settings, folder->config,
                     (const char *const[]){"pad_token_id", "task_specific_params", NULL});
}

attn_status store_search_settings(const struct folder *folder, attn_model *model)
{
    json_t *settings = json_object();
    char *text = NULL;
    size_t length;
    attn_status status = settings ? gather(folder, settings) : OUT_OF_MEMORY("the settings");
    if (status == ATTN_OK)
        status = format_json(settings, JSON_COMPACT | JSON_SORT_KEYS, &text, &length);
    if (status == ATTN_OK)
        status = attn_model_set_asset(model, "search.settings", text, length);
    heap_free(text);
    json_decref(settings);
    return status;
}
