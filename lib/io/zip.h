/* The list of a ZIP or ZIP64 archive's members, which must not be compressed. */
#ifndef ATTN_IO_ZIP_H
#define ATTN_IO_ZIP_H

#include "core/arena.h"
#include "io/file.h"

#define ZIP_SIGNATURE "PK\3\4"

/* Some named bytes that lie within a file. */
struct member {
    const char *name;
    int64_t offset, size;
    uint32_t crc; /* 0 if none was computed, which torch.save() can be told. */
};

struct members {
    struct member *items;
    int64_t count;
};

/* The list and its names are in `memory`. */
attn_status zip_list(const attn_file *file, struct arena *memory, struct members *members);

/* Reads the members, and compares each with its CRC. */
attn_status zip_verify(const attn_file *file, struct arena *memory, struct members members);

#endif
