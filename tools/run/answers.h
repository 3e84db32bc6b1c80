/* The output of `translate` and `generate`. */
#ifndef TOOLS_RUN_ANSWERS_H
#define TOOLS_RUN_ANSWERS_H

#include "run/runner.h"

/* Appends one line of output, without its end, whatever the answer holds. */
void answer_line(struct runner *runner, const struct line *line, struct buffer *out);

#endif
