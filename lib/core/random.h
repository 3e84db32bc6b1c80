/* Counter-based random numbers: a draw is a function of its key, with no state to share. */
#ifndef ATTN_CORE_RANDOM_H
#define ATTN_CORE_RANDOM_H

#include <stdint.h>

/* Derives a key from a key and a counter, by SplitMix64's finalizer. Chain it over indices. */
static inline uint64_t random_mix(uint64_t key, uint64_t counter)
{
    uint64_t z = key * 0xd1342543de82ef95U + (counter + 1) * 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* Uniform in [0, 1). */
static inline float random_uniform(uint64_t key, uint64_t counter)
{
    return (float)(random_mix(key, counter) >> 40) * 0x1p-24F;
}

#endif
