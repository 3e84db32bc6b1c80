/** @file
 * Sums of gradients, one for each parameter of a table.
 */
#ifndef ATTN_GRADIENTS_H
#define ATTN_GRADIENTS_H

#include <attn/parameters.h>

ATTN_BEGIN_DECLS

/** How gradients become an update. */
enum attn_optimizer {
    ATTN_OPTIMIZER_ADAM = 0,
    ATTN_OPTIMIZER_ADADELTA = 1,
    ATTN_OPTIMIZER_SGD = 2
};

/** Creates zeroed gradients for a table. Backward passes of its layer, and of any layer inside
 * that one, add to them. @since 1.0 */
ATTN_API attn_status attn_gradients_create(const attn_parameters *parameters,
                                           attn_gradients **gradients);

/** Frees the gradients. @since 1.0 */
ATTN_API void attn_gradients_free(attn_gradients *gradients);

/** Sets every gradient to zero. @since 1.0 */
ATTN_API attn_status attn_gradients_clear(attn_gradients *gradients);

/** Copies a parameter's gradient into `value`, a float32 array of its shape. @since 1.0 */
ATTN_API attn_status attn_gradients_get(const attn_gradients *gradients, const char *name,
                                        const attn_tensor *value);

/** Describes all the gradients as one writable float32 vector, valid until they are freed: each
 * parameter's in the table's order, row-major, with no gaps. Sum it across processes in place.
 * @since 1.0 */
ATTN_API attn_status attn_gradients_view(attn_gradients *gradients, attn_tensor *view);

ATTN_END_DECLS

#endif
