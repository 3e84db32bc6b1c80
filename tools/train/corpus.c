#include "train/corpus.h"

#include <endian.h>
#include <string.h>
#include <zlib.h>

#include "base/files.h"
#include "train/shuffle.h"

uint32_t checksum_words(uint32_t checksum, const void *words, size_t count)
{
    uint32_t block[1024];
    for (size_t done = 0; done < count; done += COUNT_OF(block)) {
        size_t size = (size_t)lesser((int64_t)(count - done), COUNT_OF(block)) * sizeof *block;
        memcpy(block, (const char *)words + done * sizeof *block, size);
        for (size_t i = 0; i < size / sizeof *block; i++)
            block[i] = htole32(block[i]);
        checksum = (uint32_t)crc32_z(checksum, (const Bytef *)block, size);
    }
    return checksum;
}

/* The tokens after the text's own: the end token, and in some families a language. */
static int32_t closing_tokens(const attn_text_result *result)
{
    int32_t at = result->length;
    while (at && result->spans[2 * at - 2] == result->spans[2 * at - 1])
        at--;
    return result->length - at;
}

/* Appends a text's ids, and returns how many it has. Those of a source may be cut. */
static int32_t encode_side(const struct encoding *encoding, int side, struct text text,
                           const char *file, struct ids *ids)
{
    attn_text_results *results = NULL;
    if (attn_text_tokenize(encoding->translator, side, text.bytes, text.size, &encoding->options,
                           &results) != ATTN_OK)
        die("%s: %s", file, attn_text_last_error());
    attn_text_result result = result_of(results, 0, 0);
    int32_t kept = result.length;
    if (side == SOURCE && encoding->truncates)
        kept = (int32_t)lesser(kept, encoding->max_length + 1);
    int32_t opening = (int32_t)greater(0, kept - closing_tokens(&result));
    for (int32_t i = 0; i < kept; i++)
        ids_push(ids, result.tokens[i < opening ? i : i + result.length - kept]);
    attn_text_results_free(results);
    return result.length;
}

/* Replaces `ids` with the pair's, and describes them. True if its source was cut. */
static bool encode_pair(const struct encoding *encoding, const struct spool *text, struct ids *ids,
                        struct record *record)
{
    bool is_cut = false;
    ids->count = 0;
    for (int side = 0; side < SIDES; side++) {
        size_t before = ids->count;
        int32_t whole =
            encode_side(encoding, side, buffer_text(&text->sides[side]), text->name, ids);
        record->lengths[side] = (int32_t)(ids->count - before);
        is_cut = is_cut || record->lengths[side] < whole;
    }
    record->source_hash = 0;
    for (int32_t i = 0; i < record->lengths[SOURCE]; i++)
        record->source_hash = derive_key(record->source_hash, (uint64_t)ids->at[i]);
    return is_cut;
}

/* A side with no text still has its prefix, its language and its end token. */
static void measure_frames(const struct encoding *encoding, const char *file, int32_t frames[SIDES])
{
    struct ids ids = {0};
    for (int side = 0; side < SIDES; side++)
        frames[side] = encode_side(encoding, side, text_of(""), file, &ids);
    ids_free(&ids);
}

void corpus_encode(struct corpus *corpus, struct spool *text, const struct encoding *encoding)
{
    *corpus = (struct corpus){
        .empty = text->empty,
        .ids = temporary_open(),
        .index = temporary_open(),
    };
    struct record record = {0};
    struct ids ids = {0};
    int32_t frames[SIDES];
    measure_frames(encoding, text->name, frames);
    spool_rewind(text);
    for (int64_t i = 0; i < text->count; i++) {
        record.place = spool_next(text);
        bool is_cut = encode_pair(encoding, text, &ids, &record);
        const int32_t *lengths = record.lengths;
        bool has_source = lengths[SOURCE] > frames[SOURCE];
        if (greater(lengths[SOURCE], lengths[TARGET]) > encoding->max_length + 1 ||
            (is_cut && !has_source)) {
            corpus->overlong++;
        } else if (!has_source || lengths[TARGET] <= frames[TARGET]) {
            corpus->empty++;
        } else {
            temporary_write(corpus->ids, ids.at, ids.count * sizeof *ids.at);
            temporary_write(corpus->index, &record, sizeof record);
            corpus->checksum = checksum_words(corpus->checksum, ids.at, ids.count);
            record.offset += (int64_t)ids.count;
            corpus->count++;
            corpus->truncated += is_cut;
        }
    }
    temporary_seek(corpus->ids, 0);
    corpus_rewind(corpus);
    ids_free(&ids);
}

void corpus_free(struct corpus *corpus)
{
    if (corpus->ids && !corpus->borrows_ids)
        (void)fclose(corpus->ids);
    if (corpus->index)
        (void)fclose(corpus->index);
    *corpus = (struct corpus){0};
}

void corpus_rewind(const struct corpus *corpus)
{
    temporary_seek(corpus->index, 0);
}

struct record corpus_next(const struct corpus *corpus)
{
    struct record record;
    temporary_read(corpus->index, &record, sizeof record);
    return record;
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
