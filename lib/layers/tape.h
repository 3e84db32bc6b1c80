/* What a forward pass keeps for its backward pass. Inner code sees only an arena, by
 * convention called `keep`, which is NULL when there will be no backward pass. */
#ifndef ATTN_LAYERS_TAPE_H
#define ATTN_LAYERS_TAPE_H

#include <attn/tape.h>

#include "parameters/gradients.h"

struct attn_tape {
    struct object object;
    struct arena arena;
    const attn_parameters *table; /* The recording layer's, whose handle the tape keeps alive. */
    uint64_t version;
    const void *record; /* The layer's own struct, in the arena; NULL until the pass is whole. */
    const void *held;   /* An object that the record refers to, or NULL. */
};

/* Empties the tape for a layer's pass, and returns its arena; NULL for a NULL tape. */
struct arena *tape_start(attn_tape *tape, const attn_parameters *table);

/* Ends the recording with a copy of `record`. Does nothing for a NULL tape. */
void tape_finish(struct worker *worker, attn_tape *tape, const void *record, size_t size,
                 const void *held);

/* The tape holds a pass of the table's layer with its present parameters, and `gradients` (which
 * may be NULL) suit that layer. */
attn_status check_tape(const attn_tape *tape, const attn_parameters *table,
                       const attn_gradients *gradients);

/* Where to put something that the backward pass, if there is one, will read. */
static inline struct arena *lasting(const struct worker *worker, struct arena *keep)
{
    return keep ? keep : worker->arena;
}

/* `m` itself without `keep`, or else a copy there. */
struct matrix kept_copy(struct worker *worker, struct arena *keep, struct matrix m);

#endif
