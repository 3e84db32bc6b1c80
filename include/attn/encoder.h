/** @file
 * Stacked recurrent layers over sequences of float features, in one direction or both.
 */
#ifndef ATTN_ENCODER_H
#define ATTN_ENCODER_H

#include <attn/cell.h>

ATTN_BEGIN_DECLS

/* Parameters are a cell's, with `_reverse` after the names of the reverse direction: those of
 * torch.nn.RNN, GRU and LSTM. */

enum attn_encoder_flags {
    ATTN_ENCODER_NO_BIAS = 1,
    ATTN_ENCODER_BIDIRECTIONAL = 2
};

typedef struct attn_encoder_options {
    uint32_t size;
    uint32_t flags; /**< A set of attn_encoder_flags; none by default. */
    int32_t cell;   /**< An attn_cell_kind; ATTN_CELL_GRU by default. */
    int32_t input_dim;
    int32_t hidden_dim;
    int32_t layers; /**< 1 by default. */
} attn_encoder_options;

/** Fills in the defaults. `size` is sizeof *options. @since 1.0 */
ATTN_API attn_status attn_encoder_options_init(attn_encoder_options *options, size_t size);

/** Creates an encoder. @since 1.0 */
ATTN_API attn_status attn_encoder_create(const attn_encoder_options *options,
                                         attn_encoder **encoder);

/** Frees the encoder. @since 1.0 */
ATTN_API void attn_encoder_free(attn_encoder *encoder);

/** The encoder's parameter table. @since 1.0 */
ATTN_API attn_parameters *attn_encoder_parameters(attn_encoder *encoder);

/** Encodes `input` [batch, steps, input_dim] into `output` [batch, steps, directions * hidden_dim],
 * whose rows are [forward ; reverse]. For one sequence, both may leave out the batch axis.
 *
 * Padding past a sequence's length affects nothing, and its output is zero. The reverse
 * direction starts at each sequence's own last step. A one-direction encoder that is fed a stream
 * in chunks, each from the state that the one before left, gives the result of one call.
 * @since 1.0 */
ATTN_API attn_status attn_encoder_forward(attn_context *context, const attn_encoder *encoder,
                                          const attn_recurrent_args *args);

/** The backward pass of the call recorded on `tape`. @since 1.0 */
ATTN_API attn_status attn_encoder_backward(attn_context *context, const attn_encoder *encoder,
                                           const attn_tape *tape,
                                           const attn_recurrent_backward_args *args);

ATTN_END_DECLS

#endif
