/* Dropout. Its mask is a function of its key, so none is kept. */
#ifndef ATTN_LAYERS_DROPOUT_H
#define ATTN_LAYERS_DROPOUT_H

#include "core/call.h"
#include "core/random.h"

struct dropout {
    float rate;
    uint64_t key;
};

/* The dropout at one of the numbered places of a pass. */
static inline struct dropout dropout_at(float rate, uint64_t key, uint64_t place)
{
    return (struct dropout){rate, random_mix(key, place)};
}

/* In place. The backward pass is the same call on the gradient. */
void drop(struct worker *worker, struct dropout dropout, struct matrix x);

#endif
