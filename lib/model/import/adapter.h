/* A LoRA adapter as PEFT saves it. It adds a product of two thin matrices to some weights, and may
 * replace others whole. Tensors' names are Transformers', without their lineage's `body`. */
#ifndef ATTN_IMPORT_ADAPTER_H
#define ATTN_IMPORT_ADAPTER_H

#include "model/import/adapter_config.h"
#include "model/import/low_rank.h"

/* With a NULL path it is no adapter, and changes nothing. */
struct adapter {
    struct folder folder; /* Its `config` is adapter_config.json. */
};

attn_status adapter_open(struct adapter *self);

/* The tensor that takes the place of the base's, if any. */
struct found adapter_replacement(const struct adapter *self, const char *name);

/* Whether anything is added to this weight. */
bool adapter_updates(const struct adapter *self, const char *name);

/* Finds what is added to a tensor of this name and shape, and checks that it fits. */
attn_status adapter_plan(const struct adapter *self, const char *name, const attn_tensor *base,
                         struct low_rank *update);

/* Refuses a tensor that none of those has found. */
attn_status adapter_check_all_used(const struct adapter *self);

#endif
