/* Products in bfloat16 on float32 operands, as in training with float32 master weights. */
#ifndef ATTN_KERNELS_ROUNDING_H
#define ATTN_KERNELS_ROUNDING_H

#include "kernels/operand.h"

/* Some packed float32 weights, and their panels in bfloat16. */
struct rounded_weights {
    const float *panels;
    int64_t count, depth; /* Of the panels. */
    float *rounded;
};

struct rounding {
    struct rounded_weights *weights;
    int count;
};

/* Rounds these weights, whose panels are set, into scratch memory: once for all of a call. */
void round_weights(struct worker *worker, struct rounding *rounding);

/* A right factor in bfloat16: weights that were rounded, or any other packed on all threads. */
struct operand round_operand(struct worker *worker, struct operand b,
                             const struct rounding *rounding);

/* A stored right factor packed in bfloat16, in scratch memory and on this thread. */
struct operand pack_rounded(struct worker *worker, struct operand b);

#endif
