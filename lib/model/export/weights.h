/* A model's parameters under Transformers' names. */
#ifndef ATTN_EXPORT_WEIGHTS_H
#define ATTN_EXPORT_WEIGHTS_H

#include "model/import/families.h"

/* Metadata that tells a folder that libattn wrote, and so may replace. */
#define EXPORT_KEY "attn.export"

attn_status export_weights(const struct family *family, const attn_model *model, const char *path);

#endif
