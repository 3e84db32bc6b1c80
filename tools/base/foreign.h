/* The names that users of Transformers know for our flags. They only word a refusal. */
#ifndef TOOLS_BASE_FOREIGN_H
#define TOOLS_BASE_FOREIGN_H

#include "base/utf8.h"

/* Ours for a name that is written with dashes; NULL if it is none of theirs. */
const char *our_flag_name(struct text theirs);

#endif
