/* Making a model's stored languages those that Transformers uses by default. */
#ifndef ATTN_EXPORT_LANGUAGES_H
#define ATTN_EXPORT_LANGUAGES_H

#include "model/export/documents.h"

/* For languages that are special tokens. A tag such as Marian's is part of the source's text. */
attn_status describe_languages(struct documents *documents, const struct family *family,
                               const attn_model *model);

#endif
