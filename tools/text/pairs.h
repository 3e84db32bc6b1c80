/* Sentences and their translations, from parallel files or from the columns or fields of one. */
#ifndef TOOLS_TEXT_PAIRS_H
#define TOOLS_TEXT_PAIRS_H

#include "text/layout.h"
#include "text/lines.h"

struct pairs {
    struct text sides[SIDES]; /* The pair last read, valid until the next. */
    int64_t number;           /* Its line. */
    struct buffer error;      /* After READ_FAILED or READ_REFUSED. */

    struct pair_layout layout;
    struct lines files[SIDES];
    struct text lines[SIDES];
    enum reading states[SIDES]; /* READ_LATER until the file's part of the next pair is here. */
    int64_t row_width;          /* The columns of the first row. */
    int64_t first_row;
    struct buffer unquoted[SIDES]; /* The sides, if they are not parts of the lines. */
    bool quote_seen, record_seen;
};

/* Close the reader even if this fails. */
bool pairs_open(struct pairs *pairs, const struct pair_layout *layout);
void pairs_close(struct pairs *pairs);

/* It gives READ_REFUSED only if the layout asks for that. */
enum reading pairs_next(struct pairs *pairs, bool wait);

/* The name of the file that holds a side. */
const char *pairs_name(const struct pairs *pairs, int side);

#endif
