#include "core/arena.h"

#include <stdalign.h>
#include <stdbool.h>

#include "core/arithmetic.h"
#include "core/heap.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum {
    RED_ZONE = CACHE_LINE
};
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
enum {
    RED_ZONE = 0
};
#endif

enum {
    SMALLEST_CHUNK = 16 << 10
};

/* Holds the arena's bytes from `start` on. */
struct chunk {
    struct chunk *below;
    size_t start, capacity;
    alignas(CACHE_LINE) char bytes[];
};

static struct chunk *new_chunk(size_t capacity)
{
    struct chunk *chunk = heap_allocate(1, sizeof *chunk + capacity);
    if (chunk) {
        chunk->capacity = capacity;
        ASAN_POISON_MEMORY_REGION(chunk->bytes, capacity);
    }
    return chunk;
}

static bool push_chunk(struct arena *arena, struct chunk *chunk)
{
    if (!chunk)
        return false;
    chunk->below = arena->top;
    chunk->start = arena->used;
    arena->top = chunk;
    return true;
}

static void pop_chunk(struct arena *arena)
{
    struct chunk *chunk = arena->top;
    arena->top = chunk->below;
    heap_free(chunk);
}

void *arena_take(struct arena *arena, int64_t count, size_t size)
{
    int64_t wanted = times(count, (int64_t)size);
    if (wanted < 0 || wanted > PTRDIFF_MAX / 4)
        return NULL;
    size_t bytes = (size_t)round_up(wanted, CACHE_LINE) + RED_ZONE;
    const struct chunk *top = arena->top;
    if (!top || arena->used - top->start + bytes > top->capacity) {
        /* Room to spare keeps a first call to a few chunks. */
        if (!push_chunk(arena, new_chunk(bytes + arena->used / 4 + SMALLEST_CHUNK)))
            return NULL;
    }
    void *taken = arena->top->bytes + (arena->used - arena->top->start);
    ASAN_UNPOISON_MEMORY_REGION(taken, (size_t)wanted);
    arena->used += bytes;
    if (arena->used > arena->peak)
        arena->peak = arena->used;
    return taken;
}

void arena_rewind(struct arena *arena, size_t mark)
{
    while (arena->top && arena->top->start > mark)
        pop_chunk(arena);
    if (RED_ZONE && arena->top) {
        size_t offset = mark - arena->top->start;
        size_t taken = arena->used - mark;
        size_t room = arena->top->capacity - offset;
        ASAN_POISON_MEMORY_REGION(arena->top->bytes + offset, taken < room ? taken : room);
        (void)(taken + room);
    }
    arena->used = mark;
}

static bool holds_its_peak(const struct arena *arena)
{
    const struct chunk *top = arena->top;
    return arena->peak == 0 || (top && !top->below && top->capacity >= arena->peak);
}

void arena_prepare_reset(struct arena *arena)
{
    if (holds_its_peak(arena) || (arena->spare && arena->spare->capacity >= arena->peak))
        return;
    heap_free(arena->spare);
    /* The margin stops slowly growing calls from reallocating every time. */
    arena->spare = new_chunk(arena->peak + arena->peak / 8);
}

void arena_reset(struct arena *arena, size_t peak)
{
    arena_rewind(arena, 0);
    arena->peak = peak;
    if (holds_its_peak(arena))
        return;
    while (arena->top)
        pop_chunk(arena);
    arena_prepare_reset(arena);
    if (!push_chunk(arena, arena->spare))
        arena->peak = 0;
    arena->spare = NULL;
}

void arena_destroy(struct arena *arena)
{
    while (arena->top)
        pop_chunk(arena);
    heap_free(arena->spare);
    *arena = (struct arena){0};
}
