#include "core/options.h"

#include <string.h>

enum {
    LARGEST_STRUCT = 4096
};

attn_status options_check_size(size_t size, const char *name)
{
    REQUIRE(size >= sizeof(uint32_t) && size <= LARGEST_STRUCT && size % sizeof(uint32_t) == 0,
            "%s: size %zu is not the size of the struct", name, size);
    return ATTN_OK;
}

attn_status options_read(void *known, size_t size, size_t alignment, const void *given,
                         const char *name)
{
    REQUIRE(given, "%s: must not be NULL", name);
    size_t given_size = *(const uint32_t *)given;
    TRY(options_check_size(given_size, name));
    REQUIRE(given_size >= size || given_size % alignment == 0, "%s: size %zu cuts a field in two",
            name, given_size);
    for (size_t i = size; i < given_size; i++) {
        if (((const char *)given)[i])
            return FAIL(ATTN_UNSUPPORTED,
                        "%s: byte %zu is set, but libattn %s knows only the first %zu", name, i,
                        attn_version(), size);
    }
    memcpy(known, given, given_size < size ? given_size : size);
    *(uint32_t *)known = (uint32_t)size;
    return ATTN_OK;
}

attn_status options_write(void *given, size_t given_size, const void *known, size_t size,
                          const char *name)
{
    REQUIRE(given, "%s: must not be NULL", name);
    TRY(options_check_size(given_size, name));
    memset(given, 0, given_size);
    memcpy(given, known, given_size < size ? given_size : size);
    *(uint32_t *)given = (uint32_t)given_size;
    return ATTN_OK;
}
