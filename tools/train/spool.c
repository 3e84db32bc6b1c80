#include "train/spool.h"

#include "base/files.h"
#include "train/drift.h"

void spool_add(struct spool *spool, const struct text sides[SIDES])
{
    for (int side = 0; side < SIDES; side++) {
        uint32_t size = (uint32_t)sides[side].size;
        temporary_write(spool->file, &size, sizeof size);
        temporary_write(spool->file, sides[side].bytes, size);
        spool->bytes[side] += size;
    }
    spool->count++;
}

void spool_fill(struct spool *spool, const struct pair_layout *layout, bool keeps_lines)
{
    struct pairs pairs;
    if (!pairs_open(&pairs, layout))
        die("%s", pairs.error.bytes);
    *spool = (struct spool){.name = pairs_name(&pairs, SOURCE), .file = temporary_open()};
    struct drift drift = {0};
    bool has_text = false;
    enum reading reading;
    while ((reading = pairs_next(&pairs, true)) == READ_OK) {
        bool is_whole = !is_blank(pairs.sides[SOURCE]) && !is_blank(pairs.sides[TARGET]);
        has_text = has_text || is_whole;
        if (is_whole)
            drift_add(&drift, pairs.number, pairs.sides);
        if (is_whole || keeps_lines)
            spool_add(spool, pairs.sides);
        else
            spool->empty++;
    }
    if (reading == READ_FAILED)
        die("%s", pairs.error.bytes);
    if (!has_text)
        die("%s: no pair has text on both sides", spool->name);
    spool->drifts_from = drift.is_found ? drift.since : 0;
    pairs_close(&pairs);
}

void spool_rewind(struct spool *spool)
{
    spool_seek(spool, 0);
}

void spool_seek(struct spool *spool, int64_t place)
{
    temporary_seek(spool->file, place);
    spool->place = place;
}

int64_t spool_next(struct spool *spool)
{
    int64_t place = spool->place;
    for (int side = 0; side < SIDES; side++) {
        uint32_t size = 0;
        temporary_read(spool->file, &size, sizeof size);
        spool->sides[side].size = 0;
        temporary_read(spool->file, buffer_reserve(&spool->sides[side], size), size);
        spool->sides[side].size = size;
        spool->place += (int64_t)sizeof size + size;
    }
    return place;
}

void spool_free(struct spool *spool)
{
    if (spool->file)
        (void)fclose(spool->file);
    for (int side = 0; side < SIDES; side++)
        buffer_free(&spool->sides[side]);
    *spool = (struct spool){0};
}
