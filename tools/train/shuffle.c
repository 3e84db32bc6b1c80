#include "train/shuffle.h"

enum {
    ROUNDS = 6
};

/* MurmurHash3's finalizer. */
static uint64_t scramble(uint64_t bits)
{
    bits = (bits ^ bits >> 33) * 0xff51afd7ed558ccdU;
    bits = (bits ^ bits >> 33) * 0xc4ceb9fe1a85ec53U;
    return bits ^ bits >> 33;
}

uint64_t derive_key(uint64_t key, uint64_t number)
{
    return scramble(scramble(key + 1) + number);
}

/* A Feistel network permutes the numbers of 2 * half bits. Applying it again until the result is
 * below `count` permutes those; the range is under 4 * count, so that takes few turns. */
int64_t shuffled(uint64_t key, int64_t index, int64_t count)
{
    int half = 1;
    while ((count - 1) >> half >> half)
        half++;
    uint64_t mask = (UINT64_C(1) << half) - 1;
    uint64_t value = (uint64_t)index;
    do {
        for (uint64_t round = 0; round < ROUNDS; round++) {
            uint64_t right = value & mask;
            value = right << half | ((value >> half ^ derive_key(key + round, right)) & mask);
        }
    } while (value >= (uint64_t)count);
    return (int64_t)value;
}
