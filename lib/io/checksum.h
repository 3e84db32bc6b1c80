/* The CRC-32 of a whole file, kept in its own metadata, where its digits are summed as zeros. */
#ifndef ATTN_IO_CHECKSUM_H
#define ATTN_IO_CHECKSUM_H

#include "io/file.h"

#define CHECKSUM_KEY "attn.crc32"
#define BLANK_CHECKSUM "00000000"

enum {
    CHECKSUM_DIGITS = sizeof BLANK_CHECKSUM - 1
};

/* Where a header has the digits, or NULL. */
char *checksum_place(char *header, int64_t size);

/* Writes CHECKSUM_DIGITS digits, with no terminator. */
void checksum_write(char *place, uint32_t crc);

/* Continues a CRC, which starts from 0. */
uint32_t checksum_add(uint32_t crc, const void *bytes, int64_t size);

/* The same for bytes of a file. `buffer` has room for them, or for CHUNK_BYTES. */
attn_status checksum_add_stored(const attn_file *file, int64_t offset, int64_t size, char *buffer,
                                uint32_t *crc);

/* file_read_tensor(), summing the bytes on the way, so that verifying need not read them again. */
attn_status checked_read(const attn_file *file, struct stored *tensor, void *to);

/* Compares the file with its checksum, reading the tensors that checked_read() has not. */
attn_status checksum_verify(const attn_file *file);

#endif
