#include "text/layout.h"

#include <stdlib.h>
#include <string.h>

const struct flag pair_flags[] = {
    STRING(struct pair_files, sides[SOURCE], "source", "FILE", "sentences, one on each line"),
    STRING(struct pair_files, sides[TARGET], "target", "FILE", "their translations, line by line"),
    STRING(struct pair_files, tsv, "tsv", "FILE", "one tab-separated file in place of those two"),
    STRING(struct pair_files, columns, "columns", "S,T", "its source and target columns [1,2]"),
    SWITCH(struct pair_files, header, "header", "its first line names the columns"),
    SWITCH(struct pair_files, quoted, "quoted", "its fields are quoted as a spreadsheet does it"),
    STRING(struct pair_files, jsonl, "jsonl", "FILE", "or one file of JSON Lines"),
    STRING(struct pair_files, fields, "fields", "S,T",
           "its source and target fields; a.b is a field inside another"),
    {0},
};

static void parse_columns(const char *text, int32_t columns[SIDES])
{
    const char *at = text;
    for (int side = 0; side < SIDES; side++) {
        char *end = NULL;
        long column = strtol(at, &end, 10);
        if (column < 1 || column > MAX_LINE_BYTES || *end != (side == SOURCE ? ',' : '\0'))
            die_of_usage("--columns takes two column numbers from 1, such as 2,1, not '%s'", text);
        columns[side] = (int32_t)column;
        at = end + 1;
    }
}

static void parse_fields(const char *text, struct text fields[SIDES])
{
    const char *comma = strchr(text, ',');
    if (!comma || comma == text || !comma[1] || strchr(comma + 1, ','))
        die_of_usage("--fields takes two names, such as question,answer, not '%s'", text);
    fields[SOURCE] = (struct text){text, (size_t)(comma - text)};
    fields[TARGET] = text_of(comma + 1);
}

struct pair_layout pairs_locate(const struct pair_files *files, const char *prefix)
{
    const char *source = files->sides[SOURCE];
    const char *target = files->sides[TARGET];
    if (!source != !target || !!source + !!files->tsv + !!files->jsonl != 1)
        die_of_usage("give either --%ssource and --%starget, or --%stsv, or --%sjsonl", prefix,
                     prefix, prefix, prefix);
    struct pair_layout layout = {.paths = {source, target}};
    if (files->tsv) {
        layout = (struct pair_layout){
            .paths = {files->tsv}, .header = files->header, .quoted = files->quoted};
        parse_columns(files->columns ? files->columns : "1,2", layout.columns);
    } else if (files->jsonl) {
        if (!files->fields)
            die_of_usage("--%sjsonl needs --fields SOURCE,TARGET: the names of two fields", prefix);
        layout.paths[SOURCE] = files->jsonl;
        parse_fields(files->fields, layout.fields);
    } else if (source && target && strcmp(source, "-") == 0 && strcmp(target, "-") == 0) {
        die_of_usage("only one file can be standard input; use --%stsv - for pairs", prefix);
    }
    return layout;
}

void pairs_check_flags(const struct pair_files *files, const struct pair_files *other)
{
    if ((files->columns || files->header || files->quoted) && !files->tsv && !(other && other->tsv))
        die_of_usage("--columns, --header and --quoted apply to --tsv only");
    if (files->fields && !files->jsonl && !(other && other->jsonl))
        die_of_usage("--fields applies to --jsonl only");
}
