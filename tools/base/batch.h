/* Sentences of token ids, padded into the arrays that the library takes. */
#ifndef TOOLS_BASE_BATCH_H
#define TOOLS_BASE_BATCH_H

#include <attn/model.h>

#include "base/buffer.h"
#include "base/common.h"

/* Zeroed, it is empty. */
struct rows {
    struct ids joined;
    struct ids lengths;
    struct ids padded;
    attn_tensor padded_view, lengths_view;
};

struct batch {
    struct rows sides[SIDES];
    attn_batch view;
};

/* Adds a row, and returns the place for its ids. */
int32_t *rows_add(struct rows *rows, size_t length);

/* The rows as one array, padded with -1. */
const attn_tensor *rows_view(struct rows *rows);

/* Valid until the batch changes. A batch with no target rows has no target. */
const attn_batch *batch_view(struct batch *batch);

void batch_clear(struct batch *batch);
void batch_free(struct batch *batch);

#endif
