/* Saying what the text rules did to a line, and what its translation lacks. */
#ifndef TOOLS_RUN_REMARKS_H
#define TOOLS_RUN_REMARKS_H

#include "run/runner.h"

/* On standard error: only what a reader of the translation would not otherwise know. */
void print_remarks(const struct runner *runner, const struct sentence *sentence);

/* As members of a JSON object, the first after a comma. */
void json_remarks(const struct sentence *sentence, struct buffer *out);

#endif
