/* From config.json to a Transformer's options. */
#ifndef ATTN_IMPORT_CONFIGURE_H
#define ATTN_IMPORT_CONFIGURE_H

#include "model/import/families.h"
#include "model/import/settings.h"

/* Finds the configuration's family and fills in the options. NULL if that failed. */
const struct family *configure_family(struct settings *config, attn_model_options *options,
                                      struct token_rules *rules);

/* Refuses a speech model's preprocessor_config.json unless it describes our front end. */
void check_preprocessor(struct settings *config, const attn_model_options *options);

#endif
