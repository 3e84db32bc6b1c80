/* The bytes of a file or a pipe, inflated if they are gzipped. */
#ifndef TOOLS_TEXT_INPUT_H
#define TOOLS_TEXT_INPUT_H

#include "base/buffer.h"

enum reading {
    READ_OK,
    READ_END,
    READ_LATER,   /* Nothing has arrived, and the caller would not wait. */
    READ_REFUSED, /* This line is no use, but the next can be read. */
    READ_FAILED
};

struct input;

/* "-" is standard input. Returns NULL, with errno set, if the file cannot be opened. */
struct input *input_open(const char *path);
void input_close(struct input *input);

/* Appends some bytes, perhaps none. On failure, sets `problem` to a static description. */
enum reading input_read(struct input *input, bool wait, struct buffer *bytes, const char **problem);

#endif
