/* Numbers as text, whatever locale and rounding mode the host program has set. */
#ifndef ATTN_IO_NUMBERS_H
#define ATTN_IO_NUMBERS_H

#include <locale.h>
#include <stdbool.h>

#include "core/status.h"

/* The calling thread's own, to be restored. */
struct number_style {
    locale_t locale;
    int rounding;
};

/* Between these, the calling thread alone has the C locale and rounds to nearest. */
attn_status plain_numbers_begin(struct number_style *saved);
void plain_numbers_end(const struct number_style *saved);

/* The following need plain numbers. */

/* The fewest digits that read back as `value`. */
struct number_text {
    char text[32];
};
struct number_text real_text(float value);

/* Each returns whether all of `text` is such a number. */
bool parse_real(const char *text, float *value);
bool parse_natural(const char *text, uint64_t greatest, uint64_t *value);

#endif
