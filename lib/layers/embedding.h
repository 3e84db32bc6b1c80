/* Looking up a vector for each token. */
#ifndef ATTN_LAYERS_EMBEDDING_H
#define ATTN_LAYERS_EMBEDDING_H

#include <attn/embedding.h>

#include "parameters/gradients.h"

struct parameter_spec embedding_spec(int64_t vocabulary, int64_t dim);

/* Row i of `vectors` belongs to tokens[i]. A NULL `weight` gives one-hot vectors. */
void embed(const struct parameter *weight, const int32_t *tokens, struct matrix vectors);
void embed_backward(const struct parameter *weight, const int32_t *tokens, struct matrix d_vectors,
                    attn_gradients *gradients);

/* A checked integer tensor's elements in order, in an arena; NULL for a NULL tensor. */
int32_t *integers_of(struct worker *worker, struct arena *arena, const attn_tensor *tensor);

#endif
