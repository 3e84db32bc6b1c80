/* The flags that say where `translate` and `generate` read. */
#ifndef TOOLS_RUN_SOURCES_H
#define TOOLS_RUN_SOURCES_H

#include "text/layout.h"

/* Zeroed, it is standard input. */
struct sources {
    const char *file, *tsv, *jsonl, *field;
    int32_t column;
    bool header, quoted;
};

/* Over a struct sources. */
extern const struct flag source_flags[];

/* The targets are the lines of `prefix_file`, which may be NULL. Dies if the flags do not fit. */
struct pair_layout sources_locate(const struct sources *sources, const char *prefix_file);

#endif
