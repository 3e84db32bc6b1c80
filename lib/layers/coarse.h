/* A coarse pass over a large int8 output layer. A search needs only the best few logits exactly,
 * and the others only for their sum. So all are estimated from 4-bit weights, and those that may
 * matter are then computed again.
 *
 * Four bits are enough once the mean row is taken away, which moves all logits alike, and each
 * column is divided by its deviation, which the input is multiplied by. */
#ifndef ATTN_LAYERS_COARSE_H
#define ATTN_LAYERS_COARSE_H

#include "layers/linear.h"

/* An object that is made from a layer's weights, and never changes. */
struct coarse_weights;

/* Whether the layer is large and narrow enough to gain, on this processor. */
bool suits_coarse_pass(const struct linear *layer);

/* Makes `*held`, a reference or NULL, one to the coarse form of the layer's present weights. That
 * is made once, and then kept with them. */
void hold_coarse_weights(struct worker *worker, const struct linear *layer,
                         const struct coarse_weights **held);

/* Estimated logits, each row less its offset, and what it takes to make some exact. */
struct estimates {
    const struct linear *layer;
    struct matrix logits;
    const float *offsets;   /* [rows] */
    struct matrix prepared; /* The inputs, as refining reads them. */
};

struct estimates estimate_logits(struct worker *worker, const struct linear *layer,
                                 const struct coarse_weights *weights, struct matrix x);

/* Logits are made exact in blocks of so many. */
static inline int32_t refined_together(void)
{
    return kernels->panel;
}

/* Asks the memory for a block's weights, and makes that block of a row exact. */
void fetch_block(const struct estimates *self, int64_t block);
void refine_block(const struct estimates *self, int64_t row, int64_t block);

#endif
