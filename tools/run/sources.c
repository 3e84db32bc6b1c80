#include "run/sources.h"

#include <string.h>

#define S struct sources

const struct flag source_flags[] = {
    STRING(S, file, "source", "FILE", "read this, plain or gzipped, and not standard input"),
    STRING(S, tsv, "tsv", "FILE", "read a column of this tab-separated file"),
    NUMBER(S, column, "column", 1, MAX_LINE_BYTES, "that column [1]"),
    SWITCH(S, header, "header", "its first line names the columns"),
    SWITCH(S, quoted, "quoted", "its fields are quoted as a spreadsheet does it"),
    STRING(S, jsonl, "jsonl", "FILE", "read a field of these JSON Lines; it may have line breaks"),
    STRING(S, field, "field", "KEY", "that field; a.b is a field inside another"),
    {0},
};

struct pair_layout sources_locate(const struct sources *sources, const char *prefix_file)
{
    if (!!sources->file + !!sources->tsv + !!sources->jsonl > 1)
        die_of_usage("give only one of --source, --tsv and --jsonl");
    if (!sources->tsv && (sources->header || sources->quoted || sources->column))
        die_of_usage(
            "--column, --header and --quoted apply to --tsv only; --tsv - is standard input");
    if (!sources->jsonl != !sources->field)
        die_of_usage("--jsonl FILE and --field KEY go together; --jsonl - is standard input");

    struct pair_layout layout = {.paths = {sources->file ? sources->file : "-", prefix_file},
                                 .header = sources->header,
                                 .quoted = sources->quoted};
    if (sources->tsv) {
        layout.paths[SOURCE] = sources->tsv;
        layout.columns[SOURCE] = sources->column ? sources->column : 1;
    } else if (sources->jsonl) {
        layout.paths[SOURCE] = sources->jsonl;
        layout.fields[SOURCE] = text_of(sources->field);
    }
    if (prefix_file && !strcmp(prefix_file, "-") && !strcmp(layout.paths[SOURCE], "-"))
        die_of_usage("only one file can be standard input");
    return layout;
}
