#include "train/corpus.h"

#include <zlib.h>

#include "base/files.h"

void corpus_encode(struct corpus *corpus, struct spool *text,
                   struct tokenizer *const tokenizers[SIDES], int32_t max_length)
{
    *corpus = (struct corpus){
        .empty = text->empty,
        .ids = temporary_open(),
        .index = temporary_open(),
    };
    struct record record = {0};
    struct ids ids = {0};
    spool_rewind(text);
    for (int64_t i = 0; i < text->count; i++) {
        spool_next(text);
        ids.count = 0;
        for (int side = 0; side < SIDES; side++) {
            size_t before = ids.count;
            tokenizer_encode(tokenizers[side], buffer_text(&text->sides[side]), &ids);
            ids_push(&ids, END_ID);
            record.lengths[side] = (int32_t)(ids.count - before);
        }
        if (lesser(record.lengths[SOURCE], record.lengths[TARGET]) == 1) {
            corpus->empty++;
        } else if (greater(record.lengths[SOURCE], record.lengths[TARGET]) > max_length + 1) {
            corpus->overlong++;
        } else {
            size_t size = ids.count * sizeof *ids.at;
            temporary_write(corpus->ids, ids.at, size);
            temporary_write(corpus->index, &record, sizeof record);
            corpus->checksum = (uint32_t)crc32_z(corpus->checksum, (const Bytef *)ids.at, size);
            record.offset += (int64_t)ids.count;
            corpus->count++;
        }
    }
    temporary_rewind(corpus->ids);
    temporary_rewind(corpus->index);
    ids_free(&ids);
}

void corpus_free(struct corpus *corpus)
{
    if (corpus->ids) {
        (void)fclose(corpus->ids);
        (void)fclose(corpus->index);
    }
    *corpus = (struct corpus){0};
}

struct record corpus_record(const struct corpus *corpus, int64_t number)
{
    struct record record;
    temporary_read_at(corpus->index, &record, sizeof record, number * (off_t)sizeof record);
    return record;
}

void corpus_read(const struct corpus *corpus, const struct record *record, struct batch *batch)
{
    off_t offset = record->offset * (off_t)sizeof(int32_t);
    for (int side = 0; side < SIDES; side++) {
        size_t length = (size_t)record->lengths[side];
        temporary_read_at(corpus->ids, rows_add(&batch->sides[side], length),
                          length * sizeof(int32_t), offset);
        offset += (off_t)(length * sizeof(int32_t));
    }
}
