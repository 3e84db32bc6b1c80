/** @file
 * A decoder's state for a batch of rows.
 */
#ifndef ATTN_STATE_H
#define ATTN_STATE_H

#include <attn/tensor.h>

ATTN_BEGIN_DECLS

/** The float32 parts of a state. All start at zero. Asking for one that the decoder lacks is an
 * error. */
enum attn_state_part {
    /** [layers, rows, hidden_dim]; with one layer also [rows, hidden_dim]. */
    ATTN_STATE_HIDDEN = 0,
    ATTN_STATE_CELL = 1, /**< An LSTM's cell state, shaped alike. */
    /** [rows, context_dim]: the last step's context. Without attention, set it to the fixed one. */
    ATTN_STATE_CONTEXT = 2,
    ATTN_STATE_WEIGHTS = 3, /**< [rows, keys]: the last step's weights, the heads' mean. */
    /** [rows, keys]: their running sum, under the location score without ATTN_LOCATION_NO_SUM. */
    ATTN_STATE_WEIGHT_SUM = 4,
    ATTN_STATE_COMBINED = 5 /**< [rows, hidden_dim]: h~, in the Luong wiring. */
};

typedef struct attn_state_args {
    uint32_t size;
    /** The number of rows. 0 is one for each entry of `items`, or else each item of the memory. */
    int32_t rows;
    uint64_t seed; /**< For ATTN_MODE_SAMPLE. */
    /** Prepared by the decoder's attention layer from [items, length, width]; NULL without one. */
    const attn_memory *memory;
    const attn_tensor *items;   /**< Optional: integers [rows], each row's item of the memory. */
    const attn_tensor *streams; /**< Optional: integers [rows], as in attn_attention_args. */
    const attn_tensor *hidden;  /**< Optional: the first ATTN_STATE_HIDDEN. */
} attn_state_args;

/** Creates a state, which keeps the decoder and the memory alive. @since 1.0 */
ATTN_API attn_status attn_state_create(const attn_decoder *decoder, const attn_state_args *args,
                                       attn_state **state);

/** Creates an independent copy. @since 1.0 */
ATTN_API attn_status attn_state_copy(const attn_state *state, attn_state **copy);

/** Frees the state. @since 1.0 */
ATTN_API void attn_state_free(attn_state *state);

/** The number of rows. @since 1.0 */
ATTN_API int64_t attn_state_rows(const attn_state *state);

/** Copies an attn_state_part into `value`. @since 1.0 */
ATTN_API attn_status attn_state_get(const attn_state *state, int32_t part,
                                    const attn_tensor *value);

/** Sets an attn_state_part from `value`. @since 1.0 */
ATTN_API attn_status attn_state_set(attn_state *state, int32_t part, const attn_tensor *value);

/** Makes row i a copy of the former row parents[i], for integer `parents` of any length.
 * @since 1.0 */
ATTN_API attn_status attn_state_reorder(attn_state *state, const attn_tensor *parents);

ATTN_END_DECLS

#endif
