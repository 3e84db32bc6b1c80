/* Files that people mistake for text, or for tab-separated text. These only word a refusal. */
#ifndef TOOLS_TEXT_FORMATS_H
#define TOOLS_TEXT_FORMATS_H

#include "base/utf8.h"

/* What a file that starts with these bytes is, and what to do; NULL if it may be text. */
const char *binary_format(struct text start);

/* Likewise for a first row that has no tab; NULL if it looks like nothing in particular. */
const char *row_format(struct text row);

#endif
