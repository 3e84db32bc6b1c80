/* Loading a pretrained model from the folder that Transformers saves. All in it is untrusted. */
#ifndef ATTN_MODEL_IMPORT_H
#define ATTN_MODEL_IMPORT_H

#include "model/model.h"

bool is_folder(const char *path);

attn_status import_folder(const char *path, enum attn_precision precision, attn_model **model);

#endif
