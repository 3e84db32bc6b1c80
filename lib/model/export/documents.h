/* The JSON files of an exported folder. Each starts from what the model kept of its own folder. */
#ifndef ATTN_EXPORT_DOCUMENTS_H
#define ATTN_EXPORT_DOCUMENTS_H

#include <jansson.h>

#include "model/import/families.h"

/* Changing one cannot fail: `incomplete` says at the end whether memory ran out. */
struct documents {
    json_t *config, *generation;
    json_t *tokenizer_config; /* NULL if the model's own serves as it is. */
    bool incomplete;
};

/* An asset that holds a JSON object, or an empty one. It is the caller's on failure too. */
attn_status asset_object(const attn_model *model, const char *asset, json_t **object);

/* Takes `value` over. */
void document_set(struct documents *self, json_t *document, const char *key, json_t *value);

/* What the configuration says of the embeddings. If not, each matrix is saved under its own name.
 */
bool declares_tie(const struct family *family, const attn_model_options *options);

/* Makes config.json and generation_config.json. Free them on failure too. */
attn_status documents_make(struct documents *self, const struct family *family,
                           const attn_model *model);

void documents_free(struct documents *self);

#endif
