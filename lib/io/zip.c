/* The records are those of PKWARE's APPNOTE, section 4.3. */
#include "io/zip.h"

#include <string.h>

#include "core/arithmetic.h"
#include "io/byte_order.h"
#include "io/checksum.h"

enum {
    LOCAL_BYTES = 30,
    ENTRY_BYTES = 46,
    END_BYTES = 22,
    LOCATOR_BYTES = 20,
    END64_BYTES = 56,
    MAX_COMMENT = 0xffff,
    ZIP64_EXTRA = 1
};

#define DAMAGED "the archive's directory is damaged"

struct directory {
    uint64_t count, size, offset;
};

static bool lies_within(const attn_file *file, uint64_t offset, uint64_t size)
{
    return offset <= (uint64_t)file->size && size <= (uint64_t)file->size - offset;
}

static attn_status read_record(const attn_file *file, uint64_t offset, const char *signature,
                               int size, char *record)
{
    REQUIRE_SOUND(lies_within(file, offset, (uint64_t)size), DAMAGED);
    TRY(file_read_at(file, (int64_t)offset, size, record));
    REQUIRE_SOUND(memcmp(record, signature, 4) == 0, DAMAGED);
    return ATTN_OK;
}

/* The end record comes last but for a comment. Where a locator is before it, a wider one counts. */
static attn_status find_directory(const attn_file *file, struct arena *memory,
                                  struct directory *directory)
{
    int64_t size = lesser(file->size, LOCATOR_BYTES + END_BYTES + MAX_COMMENT);
    char *tail = arena_take(memory, size, 1);
    if (!tail)
        return OUT_OF_MEMORY("the archive's directory");
    TRY(file_read_at(file, file->size - size, size, tail));
    int64_t at = size - END_BYTES;
    while (at >= 0 && memcmp(tail + at, "PK\5\6", 4) != 0)
        at--;
    REQUIRE_SOUND(at >= 0, "cut short: the archive has no directory");
    const char *end = tail + at;
    *directory = (struct directory){little_endian(end + 10, 2), little_endian(end + 12, 4),
                                    little_endian(end + 16, 4)};
    if (at < LOCATOR_BYTES || memcmp(end - LOCATOR_BYTES, "PK\6\7", 4) != 0)
        return ATTN_OK;
    char wide[END64_BYTES];
    TRY(read_record(file, little_endian(end - LOCATOR_BYTES + 8, 8), "PK\6\6", sizeof wide, wide));
    *directory = (struct directory){little_endian(wide + 32, 8), little_endian(wide + 40, 8),
                                    little_endian(wide + 48, 8)};
    return ATTN_OK;
}

/* Each of the three numbers that is all ones has its 64 bits in the ZIP64 field, in order. */
static attn_status widen(const char *extra, uint64_t size, uint64_t numbers[3])
{
    for (uint64_t at = 0, length; at + 4 <= size; at += 4 + length) {
        length = little_endian(extra + at + 2, 2);
        REQUIRE_SOUND(at + 4 + length <= size, DAMAGED);
        bool is_zip64 = little_endian(extra + at, 2) == ZIP64_EXTRA;
        for (uint64_t i = 0, used = 0; is_zip64 && i < 3 && used + 8 <= length; i++) {
            if (numbers[i] == UINT32_MAX) {
                numbers[i] = little_endian(extra + at + 4 + used, 8);
                used += 8;
            }
        }
    }
    return ATTN_OK;
}

/* Reads the entry at `*cursor`, and moves past it. Its name is terminated in the entry's place. */
static attn_status read_entry(const attn_file *file, char **cursor, const char *end,
                              struct member *member)
{
    char *entry = *cursor;
    REQUIRE_SOUND(end - entry >= ENTRY_BYTES && memcmp(entry, "PK\1\2", 4) == 0, DAMAGED);
    size_t name_bytes = (size_t)little_endian(entry + 28, 2);
    size_t extra_bytes = (size_t)little_endian(entry + 30, 2);
    size_t bytes = ENTRY_BYTES + name_bytes + extra_bytes + (size_t)little_endian(entry + 32, 2);
    REQUIRE_SOUND(bytes <= (size_t)(end - entry), DAMAGED);
    *cursor += bytes;
    if (little_endian(entry + 8, 2) & 1 || little_endian(entry + 10, 2) != 0)
        return FAIL(ATTN_UNSUPPORTED, "the archive is compressed or encrypted, which PyTorch "
                                      "never does; use the file as it was saved");
    enum {
        SIZE,
        STORED_SIZE,
        OFFSET
    };
    uint64_t numbers[] = {little_endian(entry + 24, 4), little_endian(entry + 20, 4),
                          little_endian(entry + 42, 4)};
    TRY(widen(entry + ENTRY_BYTES + name_bytes, extra_bytes, numbers));

    char local[LOCAL_BYTES];
    TRY(read_record(file, numbers[OFFSET], ZIP_SIGNATURE, sizeof local, local));
    uint64_t offset =
        numbers[OFFSET] + LOCAL_BYTES + little_endian(local + 26, 2) + little_endian(local + 28, 2);
    REQUIRE_SOUND(numbers[SIZE] == numbers[STORED_SIZE] && lies_within(file, offset, numbers[SIZE]),
                  DAMAGED);
    *member = (struct member){entry, (int64_t)offset, (int64_t)numbers[SIZE],
                              (uint32_t)little_endian(entry + 16, 4)};
    memmove(entry, entry + ENTRY_BYTES, name_bytes);
    entry[name_bytes] = '\0';
    return ATTN_OK;
}

attn_status zip_list(const attn_file *file, struct arena *memory, struct members *members)
{
    struct directory directory;
    TRY(find_directory(file, memory, &directory));
    REQUIRE_SOUND(lies_within(file, directory.offset, directory.size) &&
                      directory.size <= MAX_HEADER &&
                      directory.count <= directory.size / ENTRY_BYTES,
                  DAMAGED);
    char *cursor = arena_take(memory, (int64_t)directory.size + 1, 1);
    members->count = (int64_t)directory.count;
    members->items = arena_take(memory, members->count + 1, sizeof *members->items);
    if (!cursor || !members->items)
        return OUT_OF_MEMORY("the archive's directory");
    TRY(file_read_at(file, (int64_t)directory.offset, (int64_t)directory.size, cursor));
    const char *end = cursor + directory.size;
    for (int64_t i = 0; i < members->count; i++)
        TRY(read_entry(file, &cursor, end, &members->items[i]));
    return ATTN_OK;
}

attn_status zip_verify(const attn_file *file, struct arena *memory, struct members members)
{
    char *buffer = arena_take(memory, lesser(CHUNK_BYTES, file->size), 1);
    if (!buffer)
        return OUT_OF_MEMORY("the checksum");
    int64_t total = 0;
    for (const struct member *each = members.items; each < members.items + members.count; each++) {
        total += each->size; /* Members that overlap could take quadratic time. */
        REQUIRE_SOUND(total <= file->size, DAMAGED);
        uint32_t crc = 0;
        if (each->crc)
            TRY(checksum_add_stored(file, each->offset, each->size, buffer, &crc));
        REQUIRE_SOUND(crc == each->crc,
                      "the file is damaged: '%.200s' fails its checksum; download it again",
                      each->name);
    }
    return ATTN_OK;
}
