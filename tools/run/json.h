/* The parts of --format jsonl that the commands share. */
#ifndef TOOLS_RUN_JSON_H
#define TOOLS_RUN_JSON_H

#include "run/runner.h"

/* Opens an object with the line's number, the source, its tokens and any refusal. */
void json_open(const struct runner *runner, const struct line *line, struct buffer *out);

/* Appends the members that describe a hypothesis, the first after a comma. */
void json_hypothesis(const struct runner *runner, const attn_text_result *result,
                     struct buffer *out);

#endif
