/* Finding a Transformer's parameters among a folder's tensors. */
#ifndef ATTN_IMPORT_TENSORS_H
#define ATTN_IMPORT_TENSORS_H

#include "model/import/adapter.h"
#include "model/import/families.h"

struct pretrained {
    struct folder folder;
    struct adapter adapter;
    const struct family *family;
    struct found source_embedding, target_embedding, output;
};

/* Finds the embeddings, and corrects the options to what the files hold. */
attn_status survey_tensors(struct pretrained *self, attn_model_options *options);

/* Checks every tensor's type and shape, and only then gives the model memory and reads them. */
attn_status read_tensors(struct pretrained *self, attn_model *model);

#endif
