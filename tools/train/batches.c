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

struct share batches_share(const struct batches *batches, uint64_t key, int64_t number,
                           struct ranks ranks)
{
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
    struct share share = {batches, allocate((size_t)(end - start), sizeof *share.records), 0, 0};
    for (int64_t i = start + ranks.own; i < end; i += ranks.count)
        share.records[share.count++] = pool[i].record;
    free(pool);
    return share;
}

bool share_next(struct share *share, struct batch *batch)
{
    int64_t most = share->batches->pass_tokens;
    int64_t longest[SIDES] = {0};
    int64_t rows = 0;
    batch_clear(batch);
    for (; share->taken < share->count; share->taken++, rows++) {
        const struct record *record = &share->records[share->taken];
        for (int side = 0; side < SIDES; side++)
            longest[side] = greater(longest[side], record->lengths[side]);
        if (most && rows && (rows + 1) * (longest[SOURCE] + longest[TARGET]) > most)
            break;
        corpus_read(share->batches->corpus, record, batch);
    }
    return rows > 0;
}

void share_free(struct share *share)
{
    free(share->records);
}
