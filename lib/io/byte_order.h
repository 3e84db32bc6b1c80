/* Files are little-endian, whatever the host. */
#ifndef ATTN_IO_BYTE_ORDER_H
#define ATTN_IO_BYTE_ORDER_H

#include <stddef.h>
#include <stdint.h>

enum {
    IS_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
};

/* The unsigned number in up to 8 bytes of a file. */
static inline uint64_t little_endian(const char *bytes, int size)
{
    uint64_t number = 0;
    while (size > 0)
        number = number << 8 | (uint8_t)bytes[--size];
    return number;
}

/* Turns `size` bytes of elements from a file's order to the host's, or back. */
static inline void reorder_bytes(void *elements, int64_t size, size_t width)
{
    char *bytes = elements;
    for (int64_t start = 0; IS_BIG_ENDIAN && width > 1 && start < size; start += (int64_t)width) {
        for (char *low = bytes + start, *high = low + width - 1; low < high; low++, high--) {
            char byte = *low;
            *low = *high;
            *high = byte;
        }
    }
}

#endif
