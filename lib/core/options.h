/* Size-prefixed structs, and checks of their fields. */
#ifndef ATTN_CORE_OPTIONS_H
#define ATTN_CORE_OPTIONS_H

#include "core/status.h"

enum {
    MAX_WIDTH = 1 << 24, /* Of any layer or vocabulary. */
    MAX_LAYERS = 64,
};

/* Copies the caller's struct over `*known`, which holds the defaults. A shorter struct leaves the
 * later defaults in place; a longer one must have a zero tail. */
attn_status options_read(void *known, size_t size, size_t alignment, const void *given,
                         const char *name);
#define OPTIONS_READ(known, given)                                                                 \
    options_read(known, sizeof *(known), __alignof__(*(known)), given, #given)

/* Copies `*known` into the caller's struct of `given_size` bytes, and zeroes any longer tail. */
attn_status options_write(void *given, size_t given_size, const void *known, size_t size,
                          const char *name);
#define OPTIONS_WRITE(given, given_size, known)                                                    \
    options_write(given, given_size, known, sizeof *(known), #given)

/* Whether a struct that the library is to fill in has its size set. */
attn_status options_check_size(size_t size, const char *name);

#define REQUIRE_RANGE(options, field, low, high)                                                   \
    REQUIRE((options)->field >= (low) && (options)->field <= (high),                               \
            "%s: %lld, but must be from %lld to %lld", #field, (long long)(options)->field,        \
            (long long)(low), (long long)(high))

/* Refuses NaN too. */
#define REQUIRE_REAL(options, field, low, high)                                                    \
    REQUIRE((options)->field >= (low) && (options)->field <= (high),                               \
            "%s: %g, but must be from %g to %g", #field, (double)(options)->field, (double)(low),  \
            (double)(high))

#define REQUIRE_FLAGS(options, field, known)                                                       \
    REQUIRE(((options)->field & ~(uint32_t)(known)) == 0, "%s: unknown bits 0x%x", #field,         \
            (options)->field & ~(uint32_t)(known))

#endif
