/* The one reader of users' text: lines of valid UTF-8, however the file was saved.
 *
 * It takes UTF-8, or UTF-16 with a byte-order mark. LF or CRLF ends a line, or CR in a file that
 * has no LF. It does not normalise: the tokenizer does, so that all its users agree. */
#ifndef TOOLS_TEXT_LINES_H
#define TOOLS_TEXT_LINES_H

#include "text/input.h"

struct lines {
    const char *name;    /* For messages. */
    int64_t number;      /* Of the line last given, from 1. */
    struct buffer error; /* After a failure or a refusal: the file, the line and the cause. */

    struct input *input;
    bool is_decided;
    struct UConverter *utf16; /* NULL for UTF-8. */
    struct buffer raw;        /* Not yet decoded. */
    struct buffer decoded;    /* The next line begins at `start`. */
    size_t start;
    size_t searched;     /* So many bytes from `start` hold no line end. */
    char line_end;       /* NUL until it is known. */
    size_t skipped;      /* So far, of a line that is too long and has not ended. */
    bool ended;          /* Nothing more will be decoded... */
    const char *problem; /* ...for this reason, if the file did not just end. */
};

/* "-" is standard input. Close the reader even if this fails. */
bool lines_open(struct lines *lines, const char *path);
void lines_close(struct lines *lines);

/* Gives the next line without its end, valid until the next call. One that is too long is
 * READ_REFUSED as soon as that is known, and is never held whole. */
enum reading lines_next(struct lines *lines, bool wait, struct text *line);

#endif
