#include "io/checksum.h"

#include <string.h>
#include <zlib.h>

#include "core/arithmetic.h"
#include "core/tensor.h"
#include "io/byte_order.h"

char *checksum_place(char *header, int64_t size)
{
    static const char lead[] = "\"" CHECKSUM_KEY "\":\"";
    char *found = memmem(header, (size_t)size, lead, sizeof lead - 1);
    if (!found)
        return NULL;
    char *place = found + sizeof lead - 1;
    return header + size - place > CHECKSUM_DIGITS && place[CHECKSUM_DIGITS] == '"' ? place : NULL;
}

void checksum_write(char *place, uint32_t crc)
{
    for (int i = CHECKSUM_DIGITS - 1; i >= 0; i--, crc >>= 4)
        place[i] = "0123456789abcdef"[crc & 15];
}

uint32_t checksum_add(uint32_t crc, const void *bytes, int64_t size)
{
    /* zlib starts afresh when given NULL, which an empty array may be. */
    return size > 0 ? (uint32_t)crc32_z(crc, bytes, (size_t)size) : crc;
}

/* Chunk after chunk, each `step` bytes further into `to`. */
static attn_status read_and_sum(const attn_file *file, int64_t offset, int64_t size, char *to,
                                int64_t step, uint32_t *crc)
{
    for (int64_t done = 0; done < size; done += CHUNK_BYTES) {
        int64_t part = lesser(CHUNK_BYTES, size - done);
        char *chunk = to + done / CHUNK_BYTES * step;
        TRY(file_read_at(file, offset + done, part, chunk));
        *crc = checksum_add(*crc, chunk, part);
    }
    return ATTN_OK;
}

attn_status checksum_add_stored(const attn_file *file, int64_t offset, int64_t size, char *buffer,
                                uint32_t *crc)
{
    return read_and_sum(file, offset, size, buffer, 0, crc);
}

attn_status checked_read(const attn_file *file, struct stored *tensor, void *to)
{
    uint32_t crc = 0;
    TRY(read_and_sum(file, tensor->offset, tensor->size, to, CHUNK_BYTES, &crc));
    reorder_bytes(to, tensor->size, type_size(tensor->view.type));
    tensor->crc = crc;
    tensor->is_summed = true;
    return ATTN_OK;
}

static attn_status sum_tensors(const attn_file *file, char *buffer, uint32_t *crc)
{
    for (int32_t i = 0; i < file->count; i++) {
        const struct stored *tensor = file->layout[i];
        if (tensor->is_summed)
            *crc = (uint32_t)crc32_combine(*crc, tensor->crc, (z_off_t)tensor->size);
        else
            TRY(checksum_add_stored(file, tensor->offset, tensor->size, buffer, crc));
    }
    return ATTN_OK;
}

attn_status checksum_verify(const attn_file *file)
{
    const char *place = checksum_place(file->header, file->header_size);
    REQUIRE_SOUND(place, "the file has no checksum");
    int64_t before = place - file->header;
    uint32_t crc = checksum_add(0, file->header, before);
    crc = checksum_add(crc, BLANK_CHECKSUM, CHECKSUM_DIGITS);
    crc = checksum_add(crc, place + CHECKSUM_DIGITS, file->header_size - before - CHECKSUM_DIGITS);

    char *buffer = heap_allocate(lesser(CHUNK_BYTES, file->size), 1);
    attn_status status = buffer ? sum_tensors(file, buffer, &crc) : OUT_OF_MEMORY("the checksum");
    heap_free(buffer);
    TRY(status);
    char digits[CHECKSUM_DIGITS + 1] = "";
    checksum_write(digits, crc);
    REQUIRE_SOUND(memcmp(digits, place, CHECKSUM_DIGITS) == 0,
                  "the file is damaged: its checksum is %s, but should be %.8s", digits, place);
    return ATTN_OK;
}
