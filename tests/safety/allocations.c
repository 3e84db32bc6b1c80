#include "allocations.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

/* The linker chooses these names. NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*) */
void *__real_calloc(size_t count, size_t size);
void __real_free(void *pointer);
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

enum {
    MAX_BLOCKS = 1 << 14
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct usage usage;
static int64_t first_refused, end_refused;
/* Addresses are kept inverted, so that a leak checker does not take them for references. */
static struct block {
    uintptr_t inverted;
    int64_t bytes;
} blocks[MAX_BLOCKS];

struct usage current_usage(void)
{
    pthread_mutex_lock(&lock);
    struct usage now = usage;
    usage.peak_bytes = usage.bytes;
    pthread_mutex_unlock(&lock);
    return now;
}

void refuse_requests(int64_t skipped, int64_t count)
{
    pthread_mutex_lock(&lock);
    first_refused = usage.requests + skipped;
    end_refused = first_refused + count;
    pthread_mutex_unlock(&lock);
}

bool stop_refusing(void)
{
    pthread_mutex_lock(&lock);
    bool refused = end_refused > 0 && usage.requests > first_refused;
    end_refused = 0;
    pthread_mutex_unlock(&lock);
    return refused;
}

static bool grant(void)
{
    pthread_mutex_lock(&lock);
    bool granted = usage.requests < first_refused || usage.requests >= end_refused;
    usage.requests++;
    pthread_mutex_unlock(&lock);
    return granted;
}

void *__wrap_calloc(size_t count, size_t size)
{
    void *pointer = grant() ? __real_calloc(count, size) : NULL;
    if (!pointer)
        return NULL;
    pthread_mutex_lock(&lock);
    if (usage.blocks == MAX_BLOCKS)
        abort();
    blocks[usage.blocks++] = (struct block){~(uintptr_t)pointer, (int64_t)(count * size)};
    usage.bytes += (int64_t)(count * size);
    usage.peak_bytes = usage.bytes > usage.peak_bytes ? usage.bytes : usage.peak_bytes;
    pthread_mutex_unlock(&lock);
    return pointer;
}

void __wrap_free(void *pointer)
{
    pthread_mutex_lock(&lock);
    for (int64_t i = usage.blocks - 1; i >= 0; i--)
        if (blocks[i].inverted == ~(uintptr_t)pointer) {
            usage.bytes -= blocks[i].bytes;
            blocks[i] = blocks[--usage.blocks];
            break;
        }
    pthread_mutex_unlock(&lock);
    __real_free(pointer);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument)
{
    return grant() ? __real_pthread_create(thread, attributes, run, argument) : EAGAIN;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */
