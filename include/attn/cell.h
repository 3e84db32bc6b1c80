/** @file
 * One step of stacked recurrent cells, on the caller's state.
 */
#ifndef ATTN_CELL_H
#define ATTN_CELL_H

#include <attn/tensor.h>

ATTN_BEGIN_DECLS

/* Parameters of layer k, with PyTorch's names, shapes and gate order: `weight_ih_lk`
 * [gates * hidden_dim, input width], `weight_hh_lk` [gates * hidden_dim, hidden_dim], `bias_ih_lk`
 * and `bias_hh_lk`. A GRU's gates are reset, update, candidate; an LSTM's are input, forget,
 * candidate, output. */

enum attn_cell_kind {
    ATTN_CELL_RNN = 0,              /**< h' = tanh(W x + U h) */
    ATTN_CELL_RNN_RELU = 1,         /**< h' = max(0, W x + U h) */
    ATTN_CELL_GRU = 2,              /**< PyTorch's: the candidate is tanh(W x + r * (U h)). */
    ATTN_CELL_GRU_RESET_BEFORE = 3, /**< The paper's and ONNX's: tanh(W x + U (r * h)). */
    ATTN_CELL_LSTM = 4
};

enum attn_cell_flags {
    ATTN_CELL_NO_BIAS = 1
};

typedef struct attn_cell_options {
    uint32_t size;
    uint32_t flags; /**< A set of attn_cell_flags. */
    int32_t kind;   /**< An attn_cell_kind; ATTN_CELL_GRU by default. */
    int32_t input_dim;
    int32_t hidden_dim;
    int32_t layers; /**< 1 by default. */
} attn_cell_options;

/** The arrays of a recurrent layer's forward pass, for attn_cell and attn_encoder. States are
 * [layers * directions, batch, hidden_dim]; the first axis may be left out when it is 1. */
typedef struct attn_recurrent_args {
    uint32_t size;
    uint32_t flags; /**< None are defined. */
    const attn_tensor *input;
    const attn_tensor *lengths; /**< Optional, for an encoder: integers [batch], from 0. */
    const attn_tensor *hidden;  /**< Optional: the state before; zero without it. */
    const attn_tensor *cell;    /**< Optional: an LSTM's cell state before. */
    const attn_tensor *output;  /**< Optional: receives the top layer's output. */
    /** Optional: receives the state after. It may be the very array `hidden`. */
    const attn_tensor *next_hidden;
    /** Optional: receives an LSTM's cell state after. It may be the very array `cell`. */
    const attn_tensor *next_cell;
    attn_tape *tape; /**< Optional: records the pass. */
} attn_recurrent_args;

/** The gradients of those arrays, each of its array's shape. All are optional; one that is read
 * counts as zero when left out. A state's gradient may be written over the next state's. */
typedef struct attn_recurrent_backward_args {
    uint32_t size;
    uint32_t flags;                          /**< None are defined. */
    const attn_tensor *output_gradient;      /**< Read. */
    const attn_tensor *next_hidden_gradient; /**< Read. */
    const attn_tensor *next_cell_gradient;   /**< Read. */
    const attn_tensor *input_gradient;       /**< Written. */
    const attn_tensor *hidden_gradient;      /**< Written. */
    const attn_tensor *cell_gradient;        /**< Written. */
    attn_gradients *gradients;               /**< Added to. */
} attn_recurrent_backward_args;

/** Fills in the defaults. `size` is sizeof *options. @since 1.0 */
ATTN_API attn_status attn_cell_options_init(attn_cell_options *options, size_t size);

/** Creates a stack of cells. @since 1.0 */
ATTN_API attn_status attn_cell_create(const attn_cell_options *options, attn_cell **cell);

/** Frees the cells. @since 1.0 */
ATTN_API void attn_cell_free(attn_cell *cell);

/** The cells' parameter table. @since 1.0 */
ATTN_API attn_parameters *attn_cell_parameters(attn_cell *cell);

/** Advances one step on `input` [batch, input_dim]. `output` is [batch, hidden_dim]. @since 1.0 */
ATTN_API attn_status attn_cell_forward(attn_context *context, const attn_cell *cell,
                                       const attn_recurrent_args *args);

/** The backward pass of the step recorded on `tape`. @since 1.0 */
ATTN_API attn_status attn_cell_backward(attn_context *context, const attn_cell *cell,
                                        const attn_tape *tape,
                                        const attn_recurrent_backward_args *args);

ATTN_END_DECLS

#endif
