/* A folder's generation settings. They are generation_config.json's, or without one config.json's.
 */
#ifndef ATTN_IMPORT_GENERATION_H
#define ATTN_IMPORT_GENERATION_H

#include "model/import/folder.h"
#include "model/model.h"

/* The keys of config.json that are generation settings. Ends with NULL. */
extern const char *const generation_keys[];

/* The start token, the first end token and the forced ones, over the family's own. */
attn_status read_special_tokens(const struct folder *folder, attn_model_options *options,
                                struct token_rules *rules);

/* Stores the settings for the search to interpret, with config.json's `task_specific_params`. */
attn_status store_search_settings(const struct folder *folder, attn_model *model);

#endif
