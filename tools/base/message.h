/* Messages on standard error, and the ways in which the command gives up. */
#ifndef TOOLS_BASE_MESSAGE_H
#define TOOLS_BASE_MESSAGE_H

#include <attn/base.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, (at), (at) + 1)))

enum {
    EXIT_USAGE = 2
};

/* Each prints one line. Control characters and stray bytes in it are escaped, so that a file's name
 * or contents cannot drive the terminal. */
PRINTF_LIKE(1) void note(const char *format, ...);
PRINTF_LIKE(1) void complain(const char *format, ...);
PRINTF_LIKE(1) _Noreturn void die(const char *format, ...);
PRINTF_LIKE(1) _Noreturn void die_of_usage(const char *format, ...);

/* Shows a line on the terminal until the next message or status replaces it. */
void show_status(const char *line);

/* Drops all later notes, for processes that would only repeat the first one's. */
void silence_notes(void);

/* Dies with the library's message unless the call succeeded. */
static inline void check(attn_status status)
{
    if (status != ATTN_OK)
        die("%s", attn_last_error());
}

/* Flushes standard output, and dies if anything could not be written. */
void flush_output(void);

/* Zeroed memory, or death. */
void *allocate(size_t count, size_t size);

#endif
