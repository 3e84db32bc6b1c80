/* The encoder-decoder model. */
#ifndef ATTN_MODEL_MODEL_H
#define ATTN_MODEL_MODEL_H

#include <attn/model.h>

#include "layers/linear.h"
#include "layers/parameters.h"

struct asset {
    struct asset *next; /* In order of name. */
    char name[65];
    size_t size;
    char bytes[];
};

struct attn_model {
    struct object object;
    attn_model_options options; /* With every default resolved. */
    attn_parameters table;
    const struct parameter *source_embedding;
    attn_encoder *encoder;
    struct linear bridge;
    attn_decoder *decoder;
    struct asset *assets;
};

/* attn_model_create() without the parameters' storage, so that a loader can first check the
 * table's shapes against its file. parameters_allocate(&model->table) completes it. */
attn_status model_describe(const attn_model_options *options, attn_model **model);

/* Frees a list of assets. */
void assets_free(struct asset *assets);

#endif
