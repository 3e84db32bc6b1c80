/* peak THREADS: prints the float32 GFLOP/s of nothing but multiply-adds, at the widest vectors. */
#include "clock.h"
#include "trials.h"

enum {
    CHAINS = 12, /* More than two units' latency, and few enough to stay in registers. */
    TURNS = 2000000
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

static double burn_rate(void)
{
    double start = seconds();
    double operations = burn();
    return operations / (seconds() - start);
}

int main(int argc, char **argv)
{
    return print_best_rate(argc, argv, burn_rate);
}
