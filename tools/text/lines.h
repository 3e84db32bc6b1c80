/* The one reader of users' text: lines of valid UTF-8, however the file was saved.
 *
 * It takes UTF-8, or UTF-16 with a byte-order mark. LF or CRLF ends a line, or CR in a file that
 * has no LF. It does not normalise: the tokenizer does, so that all its users agree. */
#ifndef TOOLS_TEXT_LINES_H
#define TOOLS_TEXT_LINES_H

#include "text/input.h"

enum encoding {
    ENCODING_UNDECIDED,
    ENCODING_UTF8,
    ENCODING_UTF16_LITTLE,
    ENCODING_UTF16_BIG
};

struct lines {
    const char *name;    /* For messages. */
    int64_t number;      /* Of the line last given, from 1. */
    struct buffer error; /* After READ_FAILED: the file, the line and the cause. */

    struct input *input;
    enum encoding encoding;
    struct buffer raw;     /* Not yet decoded. */
    struct buffer decoded; /* The next line begins at `start`. */
    size_t start;
    size_t searched;     /* So many bytes from `start` hold no line end. */
    char line_end;       /* NUL until it is known. */
    bool ended;          /* Nothing more will be decoded... */
    const char *problem; /* ...for this reason, if the file did not just end. */
};

/* "-" is standard input. Close the reader even if this fails. */
bool lines_open(struct lines *lines, const char *path);
void lines_close(struct lines *lines);

/* Gives the next line without its end, valid until the next call. */
enum reading lines_next(struct lines *lines, bool wait, struct text *line);

#endif
