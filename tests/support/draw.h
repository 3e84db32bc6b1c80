/* Seeded random choices. Every test starts from seed 0. Not thread-safe. */
#ifndef ATTN_TESTS_DRAW_H
#define ATTN_TESTS_DRAW_H

#include <stdbool.h>
#include <stdint.h>

/* The environment variable ATTN_TEST_SEED shifts every seed, to explore other cases. */
void draw_seed(uint64_t seed);

/* From `low` to `high`, both included. */
int draw_integer(int low, int high);

/* Uniform within `bound` of zero. */
float draw_real(double bound);

/* True one time in `times`. */
bool draw_one_in(int times);

#define DRAW_FROM(...)                                                                             \
    ((const int[]){__VA_ARGS__}[draw_integer(0, sizeof((int[]){__VA_ARGS__}) / sizeof(int) - 1)])

#endif
