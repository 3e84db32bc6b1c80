/* Sentences and their translations, from parallel files or from the columns of one. */
#ifndef TOOLS_TEXT_PAIRS_H
#define TOOLS_TEXT_PAIRS_H

#include "base/common.h"
#include "base/flags.h"
#include "text/lines.h"

/* Where the text is, as the user said it. */
struct pair_files {
    const char *sides[SIDES];
    const char *tsv;
    const char *columns; /* "SOURCE,TARGET" */
    bool header, quoted;
};

/* The flags of a struct pair_files. */
extern const struct flag pair_flags[];

/* Where the text is. Sides that both have a column are in the source's file. */
struct pair_layout {
    const char *paths[SIDES]; /* No target file and no target column give empty targets. */
    int32_t columns[SIDES];   /* From 1, or 0 for the whole line. */
    bool header;              /* The first line of a tab-separated file is not a pair. */
    bool quoted;              /* Its fields may be in quotation marks. */
};

struct pairs {
    struct text sides[SIDES]; /* The pair last read, valid until the next. */
    int64_t number;           /* Its line. */
    struct buffer error;      /* After a failure. */

    struct pair_layout layout;
    struct lines files[SIDES];
    struct text lines[SIDES];
    enum reading states[SIDES]; /* READ_LATER until the file's part of the next pair is here. */
    int64_t row_width;          /* The columns of the first row. */
    int64_t first_row;
    struct buffer unquoted[SIDES];
    bool quote_seen;
};

/* Dies if the flags, whose names start with `prefix`, do not name one parallel text. */
struct pair_layout pairs_locate(const struct pair_files *files, const char *prefix);

/* Close the reader even if this fails. */
bool pairs_open(struct pairs *pairs, const struct pair_layout *layout);
void pairs_close(struct pairs *pairs);

enum reading pairs_next(struct pairs *pairs, bool wait);

/* The name of the file that holds a side. */
const char *pairs_name(const struct pairs *pairs, int side);

#endif
