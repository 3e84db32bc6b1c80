/* Layer and RMS normalisation. */
#ifndef ATTN_LAYERS_NORM_H
#define ATTN_LAYERS_NORM_H

#include <attn/norm.h>

#include "parameters/gradients.h"

struct norm {
    const struct parameter *gain; /* NULL if the layer is absent. */
    const struct parameter *bias; /* Optional. */
    float epsilon;
    bool centers;
};

/* Adds `weight` and maybe `bias` to a table. */
struct norm norm_add(attn_parameters *table, const char *prefix, const attn_norm_options *options);

/* `y` may be `x`. */
void norm_forward(struct worker *worker, const struct norm *norm, struct matrix x, struct matrix y);

/* Turns `d` from the gradient of y into that of x, and adds to the parameters' gradients. */
void norm_backward(struct worker *worker, const struct norm *norm, struct matrix x, struct matrix d,
                   attn_gradients *gradients);

#endif
