/* bandwidth THREADS: prints the GB/s at which that many threads read memory far beyond the caches.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "clock.h"
#include "trials.h"

enum {
    BYTES = 128 << 20,
    HUGE_PAGE = 2 << 20,
    STREAMS = 4, /* Several keep more requests in flight than one. */
    LINE_WORDS = 8
};

static double read_rate(void)
{
    static _Thread_local uint64_t *words;
    if (!words) {
        words = aligned_alloc(HUGE_PAGE, BYTES);
        if (!words)
            exit(1);
        (void)madvise(words, BYTES, MADV_HUGEPAGE);
        memset(words, 1, BYTES);
    }
    const size_t length = BYTES / sizeof *words / STREAMS;
    uint64_t sum = 0;
    double start = seconds();
    for (size_t i = 0; i < length; i += LINE_WORDS) {
        for (size_t stream = 0; stream < STREAMS; stream++)
            sum += words[stream * length + i];
    }
    volatile uint64_t kept = sum;
    (void)kept;
    return BYTES / (seconds() - start);
}

int main(int argc, char **argv)
{
    return print_best_rate(argc, argv, read_rate);
}
