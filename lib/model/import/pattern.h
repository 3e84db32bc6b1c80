/* Matching modules' names against those of Python's regular expressions that POSIX's share. */
#ifndef ATTN_IMPORT_PATTERN_H
#define ATTN_IMPORT_PATTERN_H

#include <stdbool.h>

#include "core/status.h"

/* Whether a pattern means the same to both, and is cheap to compile. */
bool is_plain_pattern(const char *pattern);

/* Whether a plain pattern matches all of `name`, or if `is_tail` all that follows one of its dots.
 */
attn_status match_pattern(const char *pattern, const char *name, bool is_tail, bool *matches);

#endif
