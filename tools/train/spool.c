#include "train/spool.h"

#include "base/files.h"

static void add_pair(struct spool *spool, const struct text sides[SIDES])
{
    for (int side = 0; side < SIDES; side++) {
        uint32_t size = (uint32_t)sides[side].size;
        temporary_write(spool->file, &size, sizeof size);
        temporary_write(spool->file, sides[side].bytes, size);
        spool->bytes[side] += size;
    }
    spool->count++;
}

void spool_fill(struct spool *spool, const struct pair_layout *layout)
{
    struct pairs pairs;
    if (!pairs_open(&pairs, layout))
        die("%s", pairs.error.bytes);
    *spool = (struct spool){.name = pairs_name(&pairs, SOURCE), .file = temporary_open()};
    enum reading reading;
    while ((reading = pairs_next(&pairs, true)) == READ_OK) {
        if (is_blank(pairs.sides[SOURCE]) || is_blank(pairs.sides[TARGET]))
            spool->empty++;
        else
            add_pair(spool, pairs.sides);
    }
    if (reading == READ_FAILED)
        die("%s", pairs.error.bytes);
    if (spool->count == 0)
        die("%s: no pair has text on both sides", spool->name);
    pairs_close(&pairs);
}

void spool_rewind(struct spool *spool)
{
    temporary_rewind(spool->file);
}

void spool_next(struct spool *spool)
{
    for (int side = 0; side < SIDES; side++) {
        uint32_t size = 0;
        temporary_read(spool->file, &size, sizeof size);
        spool->sides[side].size = 0;
        temporary_read(spool->file, buffer_reserve(&spool->sides[side], size), size);
        spool->sides[side].size = size;
    }
}

void spool_free(struct spool *spool)
{
    if (spool->file)
        (void)fclose(spool->file);
    for (int side = 0; side < SIDES; side++)
        buffer_free(&spool->sides[side]);
    *spool = (struct spool){0};
}
