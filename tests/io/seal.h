/* Making an edited file whole again, by docs/format.md and with none of the library's code. */
#ifndef ATTN_TESTS_IO_SEAL_H
#define ATTN_TESTS_IO_SEAL_H

#include <stddef.h>

/* Sets the header's length to where its JSON object and the spaces after it end, and sets the
 * checksum if there is one. Takes any bytes. */
void seal(char *bytes, size_t size);

#endif
