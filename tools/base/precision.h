/* Loading a model as --precision and --adapter ask. */
#ifndef TOOLS_BASE_PRECISION_H
#define TOOLS_BASE_PRECISION_H

#include <attn/model.h>

#include "base/flags.h"

enum {
    OWN_PRECISION = -1
};

extern const char *const precision_names[];

#define PRECISION_FLAG(type, field)                                                                \
    CHOICE(type, field, "precision", precision_names,                                              \
           "how the weights are kept, if not as in the file or, from a folder, in float32")

#define ADAPTER_FLAG(type, field)                                                                  \
    STRING(type, field, "adapter", "PATH", "the folder of a LoRA adapter, to merge into the model")

/* `precision` is an attn_precision, or OWN_PRECISION. */
attn_model *load_model(const char *path, int32_t precision);

/* Likewise; `adapter` may be NULL. */
attn_model *load_adapted(const char *path, const char *adapter, int32_t precision);

#endif
