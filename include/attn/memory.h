/** @file
 * Keys and values made ready once, for many calls of one attention layer.
 */
#ifndef ATTN_MEMORY_H
#define ATTN_MEMORY_H

#include <attn/tensor.h>

ATTN_BEGIN_DECLS

/** Projects and copies `keys` and `values` (NULL: the keys), shaped as in attn_attention_args.
 * `lengths` is NULL, or an integer for each item. The length axis may be 0, to append later.
 * @since 1.0 */
ATTN_API attn_status attn_memory_create(attn_context *context, const attn_attention *attention,
                                        const attn_tensor *keys, const attn_tensor *values,
                                        const attn_tensor *lengths, attn_memory **memory);

/** Frees the memory. @since 1.0 */
ATTN_API void attn_memory_free(attn_memory *memory);

/** The number of items. @since 1.0 */
ATTN_API int64_t attn_memory_items(const attn_memory *memory);

/** The length of the key axis: as created, plus whatever was appended past it. @since 1.0 */
ATTN_API int64_t attn_memory_length(const attn_memory *memory);

/** Adds keys and values after each item's last, as step-by-step self-attention needs. The arrays
 * are shaped as at creation, but for their length; `lengths` (or NULL) says how many each item
 * takes. States over the memory become stale; tapes do not. A failed call changes nothing.
 * @since 1.0 */
ATTN_API attn_status attn_memory_append(attn_context *context, attn_memory *memory,
                                        const attn_tensor *keys, const attn_tensor *values,
                                        const attn_tensor *lengths);

/** Makes item i a copy of the former item parents[i], for integer `parents` of any length. States
 * and tapes over the memory become stale. @since 1.0 */
ATTN_API attn_status attn_memory_reorder(attn_memory *memory, const attn_tensor *parents);

ATTN_END_DECLS

#endif
