/* Making a model's stored languages those that Transformers uses by default. */
#ifndef ATTN_EXPORT_LANGUAGES_H
#define ATTN_EXPORT_LANGUAGES_H

#include "model/export/documents.h"

/* For languages that are added tokens. A tag such as Marian's is text, and is left to the user. */
attn_status describe_languages(struct documents *documents, const attn_model *model);

#endif
