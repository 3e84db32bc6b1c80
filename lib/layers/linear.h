/* y = f(W x + b), and the products with a parameter that every layer is made of. */
#ifndef ATTN_LAYERS_LINEAR_H
#define ATTN_LAYERS_LINEAR_H

#include <attn/linear.h>

#include "kernels/gemm.h"
#include "parameters/gradients.h"

struct linear {
    const struct parameter *weight; /* NULL if the layer is absent. */
    const struct parameter *bias;   /* Optional. */
    enum attn_activation activation;
    bool is_gated;
};

struct parameter_spec weight_spec(int64_t rows, int64_t columns);
struct parameter_spec bias_spec(int64_t units, int64_t fan_in);

enum {
    LINEAR_FOLLOWS_RELU = 1 << 30
};

/* Adds `weight` and maybe `bias` to a table. `flags` has attn_linear_flags, and the one above. */
struct linear linear_add(attn_parameters *table, const char *prefix, int64_t input_dim,
                         int64_t output_dim, enum attn_activation activation, uint32_t flags);

static inline int64_t linear_input_dim(const struct linear *linear)
{
    return linear->weight->columns;
}

static inline int64_t units_per_output(const struct linear *linear)
{
    return linear->is_gated || linear->activation == ATTN_ACTIVATION_MAXOUT ? 2 : 1;
}

static inline int64_t linear_output_dim(const struct linear *linear)
{
    return linear->weight->rows / units_per_output(linear);
}

/* For the products of a layer that can be trained. NULL but in a training step in bfloat16. */
static inline const struct rounding *rounding_of(const struct worker *worker)
{
    return worker->context->rounding;
}

/* W^T, as the right factor of x W^T. */
static inline struct operand forward_weight(const struct parameter *weight)
{
    return parameter_operand(weight, 0, weight->rows);
}

/* W, as the right factor of dy W, in scratch memory. */
static inline struct operand backward_weight(struct worker *worker, const struct parameter *weight)
{
    return plain(parameter_columns(worker, weight, 0, weight->columns));
}

/* The bias, from a unit on, as the start of a product. */
static inline struct matrix bias_from(const struct linear *linear, int64_t first)
{
    return as_bias(linear->bias ? linear->bias->words + first : NULL);
}

/* Returns what the backward pass needs of the activation, in `keep`; absent if nothing. */
struct matrix linear_forward(struct worker *worker, const struct linear *linear, struct matrix x,
                             struct matrix y, struct arena *keep);

/* y += W x + b, for a layer with no activation. */
void linear_add_to(struct worker *worker, const struct linear *linear, struct matrix x,
                   struct matrix y);

/* linear_forward() for inference, from only the first columns of x: `units` holds the product with
 * the rest, and is overwritten. `y` may be `units` if there is no activation. */
void linear_complete(struct worker *worker, const struct linear *linear, struct matrix x,
                     struct matrix units, struct matrix y);

/* Adds to the parameters' gradients, and sets dx = start + the gradient of x unless dx is absent.
 */
void linear_backward(struct worker *worker, const struct linear *linear, struct matrix x,
                     struct matrix kept, struct matrix dy, struct matrix dx, struct matrix start,
                     attn_gradients *gradients);

/* The pieces of that: d_weight += d_units^T x, and d_bias += the sum of d_units' rows. Both do
 * nothing for an absent gradient. */
void add_weight_gradient(struct worker *worker, struct matrix d_weight, struct matrix d_units,
                         struct matrix x);
void add_bias_gradient(struct worker *worker, struct matrix d_bias, struct matrix d_units);

void matrix_scale(struct matrix m, float factor);

/* to += from */
void matrix_add(struct matrix to, struct matrix from);

#endif
