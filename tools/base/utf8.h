/* Runs of bytes, read as UTF-8 whatever the locale. */
#ifndef TOOLS_BASE_UTF8_H
#define TOOLS_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Someone else's bytes, with no terminator. */
struct text {
    const char *bytes;
    size_t size;
};

enum {
    UTF8_INVALID = -1,
    REPLACEMENT_CHARACTER = 0xfffd
};

struct text text_of(const char *string);
bool text_equals(struct text a, struct text b);
bool text_starts_with(struct text text, const char *prefix);
struct text text_after(struct text text, size_t skipped);

/* Takes the first character off a text that is not empty, or an ill-formed part: UTF8_INVALID. */
int32_t utf8_take(struct text *text);

bool is_utf8(struct text text);

/* Writes a character's one to four bytes, and returns their count. */
size_t utf8_encode(int32_t code, char *bytes);

/* Takes the first word off a text; an empty one if only white space is left. */
struct text take_word(struct text *text);

bool is_blank(struct text text);

/* Control characters, and others that break or reorder a line where it is shown. */
bool is_control(int32_t code);

/* Those of them that right-to-left text is written with. */
bool is_direction_control(int32_t code);

#endif
