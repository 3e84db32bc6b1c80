/** @file
 * What a forward pass keeps for its backward pass.
 */
#ifndef ATTN_TAPE_H
#define ATTN_TAPE_H

#include <attn/base.h>

ATTN_BEGIN_DECLS

/** Creates an empty tape. A forward call that is given a tape records itself on it, in place of
 * what it held. A tape serves any kind of layer, can be played backward more than once, and reuses
 * its memory. @since 1.0 */
ATTN_API attn_status attn_tape_create(attn_tape **tape);

/** Frees the tape. @since 1.0 */
ATTN_API void attn_tape_free(attn_tape *tape);

ATTN_END_DECLS

#endif
