#include "layers/tape.h"

static void forget(attn_tape *tape)
{
    object_release(tape->table ? tape->table->owner : NULL);
    object_release(tape->held);
    tape->table = NULL;
    tape->held = NULL;
    tape->record = NULL;
}

static void destroy(void *self)
{
    forget(self);
    arena_destroy(&((attn_tape *)self)->arena);
}

attn_status attn_tape_create(attn_tape **tape)
{
    REQUIRE_SET(tape);
    attn_tape *self = object_create(sizeof *self, destroy);
    if (!self)
        return OUT_OF_MEMORY("the tape");
    *tape = self;
    return ATTN_OK;
}

void attn_tape_free(attn_tape *tape)
{
    object_release(tape);
}

struct arena *tape_start(attn_tape *tape, const attn_parameters *table)
{
    if (!tape)
        return NULL;
    object_retain(table->owner);
    forget(tape);
    tape->table = table;
    tape->version = parameters_version(table);
    arena_reset(&tape->arena, tape->arena.peak);
    return &tape->arena;
}

void tape_finish(struct worker *worker, attn_tape *tape, const void *record, size_t size,
                 const void *held)
{
    if (!tape)
        return;
    tape->record = memcpy(take(worker, &tape->arena, 1, size), record, size);
    tape->held = object_retain(held);
    arena_prepare_reset(&tape->arena);
}

attn_status check_tape(const attn_tape *tape, const attn_parameters *table,
                       const attn_gradients *gradients)
{
    REQUIRE_SET(tape);
    REQUIRE(tape->record, "tape: holds no forward pass");
    REQUIRE(tape->table == table, "tape: holds the forward pass of another layer");
    if (tape->version != parameters_version(table))
        return FAIL(ATTN_STALE, "tape: the layer's parameters changed after the forward pass");
    return check_gradients(gradients, table);
}

struct matrix kept_copy(struct worker *worker, struct arena *keep, struct matrix m)
{
    if (!keep || !m.data)
        return m;
    struct matrix copy = take_matrix(worker, keep, m.rows, m.columns);
    matrix_copy(copy, m);
    return copy;
}
