/* A stack of memory that grows to its greatest use and then stops allocating. */
#ifndef ATTN_CORE_ARENA_H
#define ATTN_CORE_ARENA_H

#include <stddef.h>
#include <stdint.h>

struct chunk;

/* All zero is an empty arena. */
struct arena {
    struct chunk *top, *spare;
    size_t used; /* The bytes taken and not given back, which serves as a mark. */
    size_t peak;
};

/* Uninitialized and aligned to a cache line; NULL on failure or overflow. */
void *arena_take(struct arena *arena, int64_t count, size_t size);

/* Gives back all that was taken since `used` was `mark`. */
void arena_rewind(struct arena *arena, size_t mark);

/* Empties the arena and leaves one chunk that holds `peak` bytes, if memory allows. */
void arena_reset(struct arena *arena, size_t peak);

/* Allocates now, if memory allows, the chunk that the next reset would. */
void arena_prepare_reset(struct arena *arena);

void arena_destroy(struct arena *arena);

#endif
