#include "core/heap.h"

#include <stdlib.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include "core/arithmetic.h"

enum {
    HUGE_PAGE = 2 << 20
};

/* Built on calloc, which leaves large blocks untouched until they are used. The block's address
 * is kept just below the aligned pointer. */
void *heap_allocate(int64_t count, size_t size)
{
    int64_t bytes = times(count, (int64_t)size);
    if (bytes < 0 || bytes > PTRDIFF_MAX / 2)
        return NULL;
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE;
    size_t total = (size_t)bytes + alignment + sizeof(void *);
    char *block = calloc(1, total);
    if (!block)
        return NULL;
    char *aligned = block + sizeof(void *);
    aligned += -(uintptr_t)aligned & (alignment - 1);
    ((void **)aligned)[-1] = block;
#ifdef MADV_HUGEPAGE
    /* Huge pages spare the TLB, and spread weights evenly over a physically indexed cache. */
    if (alignment == HUGE_PAGE)
        (void)madvise(aligned, (size_t)bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
#ifdef __SANITIZE_ADDRESS__
    ASAN_POISON_MEMORY_REGION(aligned + bytes, (size_t)(block + total - aligned - bytes));
#endif
    return aligned;
}

void heap_free(void *pointer)
{
    if (pointer)
        free(((void **)pointer)[-1]);
}

void *object_create(size_t size, void (*destroy)(void *self))
{
    struct object *object = heap_allocate(1, size);
    if (object) {
        atomic_init(&object->references, 1);
        object->destroy = destroy;
    }
    return object;
}

void *object_retain(const void *object)
{
    struct object *self = (struct object *)object;
    if (self)
        atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

void object_release(const void *object)
{
    struct object *self = (struct object *)object;
    if (!self || atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) > 1)
        return;
    if (self->destroy)
        self->destroy(self);
    heap_free(self);
}
