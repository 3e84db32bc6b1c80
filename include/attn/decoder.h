/** @file
 * Cells, attention and a readout, wired into a decoder over any memory.
 */
#ifndef ATTN_DECODER_H
#define ATTN_DECODER_H

#include <attn/cell.h>
#include <attn/linear.h>
#include <attn/search.h>

ATTN_BEGIN_DECLS

/* Parameters: `embedding.weight`; the attention layer's under `attention.`; the cells' under
 * `cell.`; `second_cell.` (conditional); `combine.weight` [hidden_dim, context + hidden_dim]
 * (Luong); `readout.weight` and `.bias` if there is a readout layer; `output.weight` and `.bias`.
 */

/** y is the input, s the top cell's state, c the context. */
enum attn_wiring {
    ATTN_WIRING_BAHDANAU = 0,   /**< c = attend(s); s' = cell(s, [y; c]) */
    ATTN_WIRING_LUONG = 1,      /**< s' = cell(s, [y; h~]); c = attend(s'); h~ = tanh(W [c; s']) */
    ATTN_WIRING_CONDITIONAL = 2 /**< t = cell(s, y); c = attend(t); s' = second_cell(t, c) */
};

/** What the readout sees, joined in this order. */
enum attn_readout_inputs {
    ATTN_READ_STATE = 1, /**< s', or h~ in the Luong wiring. */
    ATTN_READ_INPUT = 2,
    ATTN_READ_CONTEXT = 4
};

enum attn_decoder_flags {
    ATTN_DECODER_CONTEXT_FIRST = 1,    /**< The cell reads [c; y] or [h~; y]. */
    ATTN_DECODER_ONE_HOT = 2,          /**< A token is a one-hot vector; there is no embedding. */
    ATTN_DECODER_TIE_OUTPUT = 4,       /**< `embedding.weight` serves as `output.weight` too. */
    ATTN_DECODER_NO_INPUT_FEEDING = 8, /**< In the Luong wiring, the cell reads y alone. */
    ATTN_DECODER_COMBINE_BIAS = 16     /**< In the Luong wiring, there is a `combine.bias`. */
};

typedef struct attn_decoder_options {
    uint32_t size;
    uint32_t flags; /**< A set of attn_decoder_flags. */
    int32_t wiring; /**< An attn_wiring; Bahdanau's by default. */
    int32_t cell;   /**< An attn_cell_kind; ATTN_CELL_GRU by default. */
    int32_t layers; /**< 1 by default. */
    /** The number of input tokens. 0 (the default) gives a decoder that takes vectors only. */
    int32_t vocabulary;
    int32_t input_dim; /**< The width of y. With one-hot tokens it is the vocabulary, or 0. */
    int32_t hidden_dim;
    /** The width of c. Without attention, that of the fixed context, or 0 for none. */
    int32_t context_dim;
    int32_t output_dim; /**< The number of logits; 0 (the default) is the vocabulary. */
    /** A set of attn_readout_inputs. 0 (the default) is h~ in the Luong wiring, else all three. */
    uint32_t readout_inputs;
    /** The width of a layer before the output projection; 0 (the default) for none. */
    int32_t readout_dim;
    int32_t readout_activation; /**< That layer's attn_activation; maxout by default. */
} attn_decoder_options;

/** The arrays of a pass over given inputs (teacher forcing). */
typedef struct attn_decoder_args {
    uint32_t size;
    uint32_t flags;          /**< None are defined. */
    const attn_state *state; /**< Where each of the batch's rows starts; it is not changed. */
    /** Integer tokens [batch, steps], or float32 vectors [batch, steps, input_dim]. */
    const attn_tensor *inputs;
    const attn_tensor *lengths; /**< Optional: integers [batch]. Outputs past a length are zero. */
    const attn_tensor *logits;  /**< Receives [batch, steps, output_dim]. */
    const attn_tensor *weights; /**< Optional: receives [batch, steps, keys], the heads' mean. */
    attn_tape *tape;            /**< Optional: records the pass. */
} attn_decoder_args;

/** The gradients of that pass; all but the first are optional. */
typedef struct attn_decoder_backward_args {
    uint32_t size;
    uint32_t flags;                     /**< None are defined. */
    const attn_tensor *logits_gradient; /**< Read. */
    const attn_tensor *inputs_gradient; /**< Written: [batch, steps, input_dim]. */
    const attn_tensor *hidden_gradient; /**< Written: that of the first state. */
    const attn_tensor *cell_gradient;   /**< Written: that of an LSTM's first cell state. */
    /** Written: that of the keys that the memory was prepared from, and of its values too if they
     * were the same array. */
    const attn_tensor *keys_gradient;
    const attn_tensor *values_gradient;  /**< Written: that of the memory's own values. */
    const attn_tensor *context_gradient; /**< Written: that of a fixed context. */
    attn_gradients *gradients;           /**< Added to. */
} attn_decoder_backward_args;

/** Fills in the defaults. `size` is sizeof *options. @since 1.0 */
ATTN_API attn_status attn_decoder_options_init(attn_decoder_options *options, size_t size);

/** Creates a decoder around an attention layer, which it shares with the caller. The layer takes
 * queries of hidden_dim and gives contexts of context_dim. With NULL `attention`, the wiring is
 * Bahdanau's and the context is fixed (RNNencdec). @since 1.0 */
ATTN_API attn_status attn_decoder_create(const attn_decoder_options *options,
                                         attn_attention *attention, attn_decoder **decoder);

/** Frees the decoder. @since 1.0 */
ATTN_API void attn_decoder_free(attn_decoder *decoder);

/** The decoder's parameter table, its attention layer's included. @since 1.0 */
ATTN_API attn_parameters *attn_decoder_parameters(attn_decoder *decoder);

/** Advances `state` by one step on `input`: integer tokens [rows] or float32 vectors
 * [rows, input_dim]. `logits` (or NULL) receives [rows, output_dim]. A failed step leaves the state
 * as it was. @since 1.0 */
ATTN_API attn_status attn_decoder_step(attn_context *context, const attn_decoder *decoder,
                                       attn_state *state, const attn_tensor *input,
                                       const attn_tensor *logits);

/** Runs over whole sequences of given inputs. @since 1.0 */
ATTN_API attn_status attn_decoder_forward(attn_context *context, const attn_decoder *decoder,
                                          const attn_decoder_args *args);

/** The backward pass of the call recorded on `tape`. @since 1.0 */
ATTN_API attn_status attn_decoder_backward(attn_context *context, const attn_decoder *decoder,
                                           const attn_tape *tape,
                                           const attn_decoder_backward_args *args);

/** Decodes each row of `state`, which is not changed, by greedy search, beam search or sampling.
 * `options` may be NULL. A row's source length is that of its item in the memory, or else 0.
 * @since 1.0 */
ATTN_API attn_status attn_decoder_search(attn_context *context, const attn_decoder *decoder,
                                         const attn_state *state,
                                         const attn_search_options *options,
                                         attn_hypotheses **hypotheses);

ATTN_END_DECLS

#endif
