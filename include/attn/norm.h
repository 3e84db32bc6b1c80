/** @file
 * Layer normalisation, and its RMS form.
 */
#ifndef ATTN_NORM_H
#define ATTN_NORM_H

#include <attn/tensor.h>

ATTN_BEGIN_DECLS

/* Along the last axis, y = weight (x - mean x) / sqrt(mean (x - mean x)^2 + epsilon) + bias.
 * Parameters: `weight` [dim], which attn_parameters_initialize() sets to 1, and `bias` [dim]. */

enum attn_norm_flags {
    ATTN_NORM_NO_BIAS = 1,
    ATTN_NORM_RMS = 2 /**< The mean of x is not subtracted. */
};

typedef struct attn_norm_options {
    uint32_t size;
    uint32_t flags; /**< A set of attn_norm_flags. */
    int32_t dim;
    float epsilon; /**< 1e-5 by default. */
} attn_norm_options;

/** Fills in the defaults. `size` is sizeof *options. @since 1.1 */
ATTN_API attn_status attn_norm_options_init(attn_norm_options *options, size_t size);

/** Creates a normalisation layer. @since 1.1 */
ATTN_API attn_status attn_norm_create(const attn_norm_options *options, attn_norm **norm);

/** Frees the layer. @since 1.1 */
ATTN_API void attn_norm_free(attn_norm *norm);

/** The layer's parameter table. @since 1.1 */
ATTN_API attn_parameters *attn_norm_parameters(attn_norm *norm);

/** Maps `input` [..., dim] to `output` of the same shape. `tape` may be NULL. @since 1.1 */
ATTN_API attn_status attn_norm_forward(attn_context *context, const attn_norm *norm,
                                       const attn_tensor *input, const attn_tensor *output,
                                       attn_tape *tape);

/** From the gradient of the recorded output, writes the input's and adds the parameters' to
 * `gradients`. `input_gradient` and `gradients` may be NULL. @since 1.1 */
ATTN_API attn_status attn_norm_backward(attn_context *context, const attn_norm *norm,
                                        const attn_tape *tape, const attn_tensor *output_gradient,
                                        const attn_tensor *input_gradient,
                                        attn_gradients *gradients);

ATTN_END_DECLS

#endif
