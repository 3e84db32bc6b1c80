/* The encoder-decoder model. */
#ifndef ATTN_MODEL_MODEL_H
#define ATTN_MODEL_MODEL_H

#include "model/architecture.h"

struct asset {
    struct asset *next; /* In order of name. */
    char name[65];
    size_t size;
    char bytes[];
};

struct attn_model {
    struct object object;
    const struct architecture *architecture;
    attn_model_options options; /* With every default resolved. */
    struct token_rules rules;
    attn_parameters table;
    struct asset *assets;
};

/* For an attn_architecture. */
const struct architecture *architecture_of(int32_t number);

/* attn_model_create() without the parameters' storage, so that a loader can first check the
 * table's shapes against its file. parameters_allocate(&model->table) completes it. */
attn_status model_describe(const attn_model_options *options, const struct token_rules *rules,
                           attn_model **model);

/* Reads the caller's batch into `known` and checks it. */
attn_status check_batch(const attn_model *model, const attn_batch *batch, bool with_targets,
                        attn_batch *known);

/* The length of a sentence of one side of a checked batch. */
int32_t sentence_length(const attn_tensor *tokens, const attn_tensor *lengths, int64_t item);

/* A source's draws follow from its tokens, so they are the same wherever it is in a batch. */
int64_t stream_of(const attn_batch *batch, int64_t item);

/* Frees a list of assets. */
void assets_free(struct asset *assets);

#endif
