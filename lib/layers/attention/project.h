/* Attention's optional projections. A linear without a weight is the identity. */
#ifndef ATTN_ATTENTION_PROJECT_H
#define ATTN_ATTENTION_PROJECT_H

#include "layers/attention/heads.h"
#include "layers/linear.h"

/* Only the first lengths[item] rows of each head are read, and the rest of the result is zero. NULL
 * lengths mean every row. */
struct heads project(struct worker *worker, struct arena *arena, const struct linear *linear,
                     const struct heads *x, const int32_t *lengths);

/* Where the gradient of a projection's output is summed: without one, that is its input's. */
struct heads projected_gradient(struct worker *worker, const struct linear *linear,
                                const struct heads *dx);

/* Adds to `dx`, whose rows are evenly spaced. */
void project_backward(struct worker *worker, const struct linear *linear, const struct heads *x,
                      const int32_t *lengths, const struct heads *dy, const struct heads *dx,
                      attn_gradients *gradients);

#endif
