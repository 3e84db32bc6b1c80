/* Failing with a status and a message. */
#ifndef ATTN_CORE_STATUS_H
#define ATTN_CORE_STATUS_H

#include <attn/base.h>

enum {
    MESSAGE_SIZE = 1024
};

__attribute__((format(printf, 1, 2))) void set_message(const char *format, ...);

/* Sets the calling thread's message and evaluates to `status`. */
#define FAIL(status, ...) (set_message(__VA_ARGS__), (attn_status)(status))

#define TRY(expression)                                                                            \
    do {                                                                                           \
        attn_status tried = (expression);                                                          \
        if (tried != ATTN_OK)                                                                      \
            return tried;                                                                          \
    } while (0)

#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return FAIL(ATTN_INVALID_ARGUMENT, __VA_ARGS__);                                       \
    } while (0)

#define REQUIRE_SET(pointer) REQUIRE((pointer) != NULL, "%s: must not be NULL", #pointer)

#define OUT_OF_MEMORY(what) FAIL(ATTN_OUT_OF_MEMORY, "out of memory for %s", what)

#endif
