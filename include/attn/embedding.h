/** @file
 * A vector for each token id.
 */
#ifndef ATTN_EMBEDDING_H
#define ATTN_EMBEDDING_H

#include <attn/tensor.h>

ATTN_BEGIN_DECLS

/* Parameter: `weight` [vocabulary, dim]. */

typedef struct attn_embedding_options {
    uint32_t size;
    int32_t vocabulary; /**< The number of ids. */
    int32_t dim;
} attn_embedding_options;

/** Fills in the defaults. `size` is sizeof *options. @since 1.0 */
ATTN_API attn_status attn_embedding_options_init(attn_embedding_options *options, size_t size);

/** Creates an embedding. @since 1.0 */
ATTN_API attn_status attn_embedding_create(const attn_embedding_options *options,
                                           attn_embedding **embedding);

/** Frees the embedding. @since 1.0 */
ATTN_API void attn_embedding_free(attn_embedding *embedding);

/** The embedding's parameter table. @since 1.0 */
ATTN_API attn_parameters *attn_embedding_parameters(attn_embedding *embedding);

/** Maps integer `tokens` [...] to `output` [..., dim]. An id outside the vocabulary is an error.
 * @since 1.0 */
ATTN_API attn_status attn_embedding_forward(attn_context *context, const attn_embedding *embedding,
                                            const attn_tensor *tokens, const attn_tensor *output);

/** Adds `output_gradient` [..., dim] to the rows of `gradients` that `tokens` [...] name.
 * @since 1.0 */
ATTN_API attn_status attn_embedding_backward(attn_context *context, const attn_embedding *embedding,
                                             const attn_tensor *tokens,
                                             const attn_tensor *output_gradient,
                                             attn_gradients *gradients);

ATTN_END_DECLS

#endif
