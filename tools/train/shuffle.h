/* Random orders that take no memory: the i-th element is computed from a key. */
#ifndef TOOLS_TRAIN_SHUFFLE_H
#define TOOLS_TRAIN_SHUFFLE_H

#include <stdint.h>

/* A new key from a key and a number. */
uint64_t derive_key(uint64_t key, uint64_t number);

/* The element at `index` of the key's permutation of 0 to count - 1. */
int64_t shuffled(uint64_t key, int64_t index, int64_t count);

#endif
