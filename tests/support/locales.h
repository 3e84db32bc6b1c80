/* Locales that a host may set. They are compiled here, as few machines have them. */
#ifndef ATTN_TESTS_LOCALES_H
#define ATTN_TESTS_LOCALES_H

#include <stdbool.h>

enum test_locale {
    TURKISH,     /* With a decimal comma. I and i are two letters, and most bytes are letters. */
    ARABIC_POINT /* Only a decimal point of two bytes, as Pashto has. */
};

/* Sets the process's locale until the test ends, or skips the test. */
void use_locale(enum test_locale locale);

/* Whether this thread writes numbers as that locale does. */
bool is_in_locale(enum test_locale locale);

#endif
