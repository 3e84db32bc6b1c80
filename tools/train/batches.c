#include "train/batches.h"

#include <stdlib.h>

#include "train/shuffle.h"

enum {
    SPLIT_KEY = 1 /* Not the seed: trainings that differ in it still validate on the same pairs. */
};

struct drawn {
    struct record record;
    int64_t place; /* Breaks ties, since qsort() is not stable. */
};

static int by_target_length(const void *left, const void *right)
{
    const struct drawn *a = left;
    const struct drawn *b = right;
    if (a->record.lengths[TARGET] != b->record.lengths[TARGET])
        return a->record.lengths[TARGET] - b->record.lengths[TARGET];
    return (a->place > b->place) - (a->place < b->place);
}

int64_t batches_count(const struct batches *batches)
{
    return divide_up(batches->pairs, batches->size);
}

struct record batches_record(const struct batches *batches, int64_t pair)
{
    const struct corpus *corpus = batches->corpus;
    return corpus_record(corpus, shuffled(SPLIT_KEY, batches->first + pair, corpus->count));
}

bool batches_read(const struct batches *batches, uint64_t key, int64_t number, struct ranks ranks,
                  struct batch *batch)
{
    const struct corpus *corpus = batches->corpus;
    int64_t chosen = shuffled(derive_key(key, 0), number, batches_count(batches));
    int64_t pool_start = chosen / batches->sorted * batches->sorted * batches->size;
    int64_t pool_size = lesser(batches->sorted * batches->size, batches->pairs - pool_start);

    struct drawn *pool = allocate((size_t)pool_size, sizeof *pool);
    for (int64_t i = 0; i < pool_size; i++) {
        int64_t pair = shuffled(derive_key(key, 1), pool_start + i, batches->pairs);
        pool[i].record = batches_record(batches, pair);
        pool[i].place = i;
    }
    qsort(pool, (size_t)pool_size, sizeof *pool, by_target_length);

    int64_t start = chosen * batches->size - pool_start;
    int64_t end = lesser(start + batches->size, pool_size);
    batch_clear(batch);
    for (int64_t i = start + ranks.own; i < end; i += ranks.count)
        corpus_read(corpus, &pool[i].record, batch);
    free(pool);
    return start + ranks.own < end;
}
