/* peak THREADS: prints the float32 GFLOP/s of nothing but multiply-adds, at the widest vectors. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"

enum {
    CHAINS = 12, /* More than two units' latency, and few enough to stay in registers. */
    TURNS = 2000000,
    TRIALS = 12,
    MAX_THREADS = 256
};

static volatile float half = 0.5F;

/* Each returns the number of operations that it did. */
#define DEFINE_BURN(name, lanes, target)                                                           \
    target static double name(void)                                                                \
    {                                                                                              \
        typedef float vector __attribute__((vector_size(4 * (lanes))));                            \
        vector x = (vector){0} + half;                                                             \
        vector sums[CHAINS];                                                                       \
        for (int i = 0; i < CHAINS; i++)                                                           \
            sums[i] = x * (float)i;                                                                \
        for (int turn = 0; turn < TURNS; turn++) {                                                 \
            _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) sums[i] = sums[i] * x + x;   \
        }                                                                                          \
        for (int i = 0; i < CHAINS; i++)                                                           \
            x += sums[i];                                                                          \
        volatile vector kept = x;                                                                  \
        (void)kept;                                                                                \
        return 2.0 * (lanes)*CHAINS * TURNS;                                                       \
    }

DEFINE_BURN(burn_baseline, 4, )
#ifdef __x86_64__
DEFINE_BURN(burn_avx2, 8, __attribute__((target("avx2,fma"))))
DEFINE_BURN(burn_avx512, 16, __attribute__((target("avx512f"))))
#endif

static double burn(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return burn_avx512();
    if (__builtin_cpu_supports("fma"))
        return burn_avx2();
#endif
    return burn_baseline();
}

static pthread_barrier_t barrier;

/* The barriers keep the threads' trials side by side, as cores may share a unit or a power budget.
 */
static void *best_rate(void *result)
{
    double *best = result;
    for (int trial = 0; trial < TRIALS; trial++) {
        (void)pthread_barrier_wait(&barrier);
        double start = seconds();
        double rate = burn();
        rate /= seconds() - start;
        *best = rate > *best ? rate : *best;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MAX_THREADS) {
        (void)fprintf(stderr, "usage: peak THREADS\n");
        return 2;
    }
    pthread_t threads[MAX_THREADS];
    double rates[MAX_THREADS] = {0};
    double total = 0;
    (void)pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (long i = 0; i < count; i++) {
        if (pthread_create(&threads[i], NULL, best_rate, &rates[i]) != 0)
            return 1;
    }
    for (long i = 0; i < count; i++) {
        (void)pthread_join(threads[i], NULL);
        total += rates[i];
    }
    return printf("%.1f\n", total * 1e-9) < 0;
}
