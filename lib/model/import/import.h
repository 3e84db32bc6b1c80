/* Loading a pretrained model from the folder that Transformers saves. All in it is untrusted. */
#ifndef ATTN_MODEL_IMPORT_H
#define ATTN_MODEL_IMPORT_H

#include "model/model.h"

bool is_folder(const char *path);

/* `adapter` is a folder, or NULL for any that lies beside the weights. */
attn_status import_folder(const char *path, const char *adapter, enum attn_precision precision,
                          attn_model **model);

#endif
