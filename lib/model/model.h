/* The encoder-decoder model. */
#ifndef ATTN_MODEL_MODEL_H
#define ATTN_MODEL_MODEL_H

#include "model/architecture.h"
#include "search/policy.h"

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

static inline bool is_ensemble(const attn_model *model)
{
    return model->options.architecture == ATTN_ARCHITECTURE_ENSEMBLE;
}

static inline const struct stepper *stepper_of(const attn_model *model)
{
    return model->architecture->stepper;
}

static inline bool hears(const attn_model *model)
{
    return model->options.mel_bins > 0;
}

/* Whether it has attention weights. An ensemble has if any member has. */
bool attends(const attn_model *model);

/* The `head` of a stepper whose architecture has an output projection. */
void project_output(struct worker *worker, const attn_model *model, struct matrix hidden,
                    struct matrix logits);

/* For an attn_architecture that a file can have. */
const struct architecture *architecture_of(int32_t number);

/* A model that has only its options and rules, or NULL when out of memory. */
attn_model *model_allocate(const struct architecture *architecture,
                           const attn_model_options *options, const struct token_rules *rules);

/* attn_model_create() without the parameters' storage, so that a loader can first check the
 * table's shapes against its file. parameters_allocate(&model->table) completes it. */
attn_status model_build(const attn_model_options *options, const struct token_rules *rules,
                        attn_model **model);

/* Fails for a model that is an encoder alone. */
attn_status check_decodes(const attn_model *model);

/* The token that a checked batch's target follows. */
int32_t start_of(const attn_model *model, const attn_batch *batch, int64_t item);

/* A matrix of sources with optional lengths, or with `rank` 1 a single source. */
attn_status check_sources(const attn_model *model, const attn_tensor *sources,
                          const attn_tensor *lengths, int rank);

/* Reads the caller's batch into `known` and checks it. */
attn_status check_batch(const attn_model *model, const attn_batch *batch, bool with_targets,
                        attn_batch *known);

/* The length of a sentence of one side of a checked batch. */
int32_t sentence_length(const attn_tensor *tokens, const attn_tensor *lengths, int64_t item);

/* A source's draws follow from its tokens, so they are the same wherever it is in a batch. */
int64_t stream_of(const attn_tensor *tokens, int64_t row, int64_t length);

/* Scores a checked batch's targets. */
struct scored model_score(struct worker *worker, const attn_model *model, const attn_batch *batch);

attn_status assets_copy(attn_model *to, const attn_model *from);

/* Frees a list of assets. */
void assets_free(struct asset *assets);

#endif
