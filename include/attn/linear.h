/** @file
 * A projection with an optional activation: y = f(W x + b).
 */
#ifndef ATTN_LINEAR_H
#define ATTN_LINEAR_H

#include <attn/tensor.h>

ATTN_BEGIN_DECLS

/* Parameters: `weight` [units, input_dim] and `bias` [units]. There are output_dim units, or twice
 * as many under maxout or gating.
 *
 * A Transformer's feed-forward block is two of these layers: one with an activation, gated or not,
 * and one without. */

enum attn_activation {
    ATTN_ACTIVATION_NONE = 0,
    ATTN_ACTIVATION_TANH = 1,
    ATTN_ACTIVATION_RELU = 2,
    ATTN_ACTIVATION_MAXOUT = 3, /**< y[j] = max(t[j], t[j + output_dim]) */
    /** t P(t), where P is the normal distribution function. A decoder's readout takes neither this
     * nor the later ones. @since 1.1 */
    ATTN_ACTIVATION_GELU = 4,
    ATTN_ACTIVATION_GELU_TANH = 5, /**< GELU's approximation by tanh. @since 1.1 */
    ATTN_ACTIVATION_SILU = 6       /**< t sigmoid(t), also called swish. @since 1.1 */
};

enum attn_linear_flags {
    ATTN_LINEAR_NO_BIAS = 1,
    ATTN_LINEAR_GATED = 2 /**< y[j] = f(t[j]) t[j + output_dim]; not with maxout. @since 1.1 */
};

typedef struct attn_linear_options {
    uint32_t size;
    uint32_t flags; /**< A set of attn_linear_flags. */
    int32_t input_dim;
    int32_t output_dim;
    int32_t activation; /**< An attn_activation; none by default. */
} attn_linear_options;

/** Fills in the defaults. `size` is sizeof *options. @since 1.0 */
ATTN_API attn_status attn_linear_options_init(attn_linear_options *options, size_t size);

/** Creates a linear layer. @since 1.0 */
ATTN_API attn_status attn_linear_create(const attn_linear_options *options, attn_linear **linear);

/** Frees the layer. @since 1.0 */
ATTN_API void attn_linear_free(attn_linear *linear);

/** The layer's parameter table. @since 1.0 */
ATTN_API attn_parameters *attn_linear_parameters(attn_linear *linear);

/** Maps `input` [..., input_dim] to `output` [..., output_dim]. `tape` may be NULL. @since 1.0 */
ATTN_API attn_status attn_linear_forward(attn_context *context, const attn_linear *linear,
                                         const attn_tensor *input, const attn_tensor *output,
                                         attn_tape *tape);

/** From the gradient of the recorded output, writes the input's and adds the parameters' to
 * `gradients`. `input_gradient` and `gradients` may be NULL. @since 1.0 */
ATTN_API attn_status attn_linear_backward(attn_context *context, const attn_linear *linear,
                                          const attn_tape *tape, const attn_tensor *output_gradient,
                                          const attn_tensor *input_gradient,
                                          attn_gradients *gradients);

ATTN_END_DECLS

#endif
