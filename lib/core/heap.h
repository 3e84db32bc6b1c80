/* The library's only allocator, and reference-counted objects. */
#ifndef ATTN_CORE_HEAP_H
#define ATTN_CORE_HEAP_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CACHE_LINE = 64,
    LINE_FLOATS = CACHE_LINE / sizeof(float)
};

/* Zeroed and aligned to a cache line; NULL on failure or overflow, never for a count of 0. */
void *heap_allocate(int64_t count, size_t size);
void heap_free(void *pointer);

/* The first member of every handle. */
struct object {
    atomic_int references;
    void (*destroy)(void *self); /* Frees what the object holds; may be NULL. */
};

/* A zeroed object with one reference, or NULL. */
void *object_create(size_t size, void (*destroy)(void *self));
/* Both accept NULL. The count is not part of an object's value, hence const. */
void *object_retain(const void *object);
void object_release(const void *object);

#endif
