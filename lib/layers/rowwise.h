/* The checks that the public layers from rows to rows have in common. */
#ifndef ATTN_LAYERS_ROWWISE_H
#define ATTN_LAYERS_ROWWISE_H

#include "core/check.h"
#include "core/tensor.h"

/* `input` is [..., input_dim], and `output` [..., output_dim]. */
static inline attn_status check_rowwise(const attn_tensor *input, int64_t input_dim,
                                        const attn_tensor *output, int64_t output_dim)
{
    TRY(check_tensor(input, "input", FLOATS, 1, ATTN_MAX_RANK));
    TRY(check_width(input, "input", input_dim));
    TRY(check_like(output, "output", input, output_dim));
    return CHECK_DISJOINT(1, {.name = "output", .tensor = output},
                          {.name = "input", .tensor = input});
}

/* The gradients suit a recorded input. `input_gradient` is optional. */
static inline attn_status check_rowwise_backward(const attn_tensor *input, int64_t output_dim,
                                                 const attn_tensor *output_gradient,
                                                 const attn_tensor *input_gradient)
{
    TRY(check_like(output_gradient, "output_gradient", input, output_dim));
    if (input_gradient)
        TRY(check_like(input_gradient, "input_gradient", input, width_of(input)));
    return CHECK_DISJOINT(1, {.name = "input_gradient", .tensor = input_gradient},
                          {.name = "output_gradient", .tensor = output_gradient});
}

#endif
