/* y = f(W x + b), and the products with a parameter that every layer is made of. */
#ifndef ATTN_LAYERS_LINEAR_H
#define ATTN_LAYERS_LINEAR_H

#include <attn/linear.h>

#include "layers/parameters.h"

struct linear {
    const struct parameter *weight; /* NULL if the layer is absent. */
    const struct parameter *bias;   /* Optional. */
    enum attn_activation activation;
};

#endif
