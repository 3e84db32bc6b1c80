/* From the name of one of our parameters to those of Transformers' tensors. */
#ifndef ATTN_IMPORT_NAMES_H
#define ATTN_IMPORT_NAMES_H

#include "model/import/families.h"

/* One matrix may go by all of these. */
#define SHARED_NAME "shared.weight"
#define SOURCE_NAME "encoder.embed_tokens.weight"
#define TARGET_NAME "decoder.embed_tokens.weight"
#define OUTPUT_NAME "lm_head.weight"

#define OUTPUT_BIAS_NAME "final_logits_bias"

/* The tensors that a parameter stacks, without their lineage's `body`. */
struct counterpart {
    int count;
    struct full_name names[MAX_PARTS];
    int64_t skipped; /* Their first rows, which we do not have. */
};

struct counterpart counterpart_of(const struct family *family, const attn_model *model,
                                  const char *name);

#endif
