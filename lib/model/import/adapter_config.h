/* An adapter's configuration. Each key that could change the result is followed or refused. */
#ifndef ATTN_IMPORT_ADAPTER_CONFIG_H
#define ATTN_IMPORT_ADAPTER_CONFIG_H

#include "model/import/folder.h"

#define ADAPTER_CONFIG "adapter_config.json"

attn_status check_adapter_config(json_t *object);

/* Fails, naming the model that the folder's adapter was trained on. */
attn_status refuse_lone_adapter(const struct folder *folder);

struct module_settings {
    int64_t rank;
    float scale;
    bool has_magnitudes, has_bias;
};

/* For a module of which the adapter holds factors of `stored_rank`. */
attn_status read_module_settings(json_t *object, const char *module, int64_t stored_rank,
                                 struct module_settings *settings);

#endif
