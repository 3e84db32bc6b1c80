/* Watches the library's allocations and thread creations, and makes them fail. The linker routes
 * calloc(), free() and pthread_create() here. */
#ifndef ATTN_TESTS_ALLOCATIONS_H
#define ATTN_TESTS_ALLOCATIONS_H

#include <stdbool.h>
#include <stdint.h>

struct usage {
    int64_t requests;      /* Allocations and threads asked for so far. */
    int64_t blocks, bytes; /* Not yet freed. */
    int64_t peak_bytes;    /* Since the last call of current_usage(). */
};

struct usage current_usage(void);

/* Lets `skipped` requests through, then refuses `count` of them. */
void refuse_requests(int64_t skipped, int64_t count);

/* Refuses no more, and says whether any was refused. */
bool stop_refusing(void);

#endif
