/* Where a parallel text is, and the flags that say so. */
#ifndef TOOLS_TEXT_LAYOUT_H
#define TOOLS_TEXT_LAYOUT_H

#include "base/common.h"
#include "base/flags.h"

/* As the user said it. */
struct pair_files {
    const char *sides[SIDES];
    const char *tsv, *jsonl;
    const char *columns, *fields; /* "SOURCE,TARGET" */
    bool header, quoted;
};

/* The flags of a struct pair_files. */
extern const struct flag pair_flags[];

/* Sides that both have a column, or both a field, are in the source's file. */
struct pair_layout {
    const char *paths[SIDES];  /* A target with no file, column or field is empty. */
    int32_t columns[SIDES];    /* From 1, or 0 for the whole line. */
    struct text fields[SIDES]; /* Of JSON Lines, or empty. Only their texts can hold line breaks. */
    bool header;               /* The first line of a tab-separated file is not a pair. */
    bool quoted;               /* Its fields may be in quotation marks. */
    bool refuses_singly;       /* A fault that shifts no other line does not end the reading. */
};

/* Dies if the flags, whose names start with `prefix`, do not name one parallel text. */
struct pair_layout pairs_locate(const struct pair_files *files, const char *prefix);

/* Dies if a flag describes a kind of file that neither names. `other` may be NULL. */
void pairs_check_flags(const struct pair_files *files, const struct pair_files *other);

#endif
