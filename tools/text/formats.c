#include "text/formats.h"

#include <string.h>

#include "base/common.h"

static bool has_at(struct text text, size_t at, struct text part)
{
    return text.size >= at + part.size && memcmp(text.bytes + at, part.bytes, part.size) == 0;
}

static bool contains(struct text text, const char *part)
{
    return memmem(text.bytes, text.size, part, strlen(part)) != NULL;
}

const char *binary_format(struct text start)
{
    static const struct {
        size_t at;
        struct text magic;
        const char *problem;
    } formats[] = {
        {0, {"\xff\xfe\0\0", 4}, "this is UTF-32; save it as UTF-8"},
        {0, {"\0\0\xfe\xff", 4}, "this is UTF-32; save it as UTF-8"},
        {0, {"PK\3\4", 4}, "this is a zip archive or an office document, not plain text"},
        {0, {"\xd0\xcf\x11\xe0", 4}, "this is an office document, not plain text"},
        {0, {"7z\xbc\xaf", 4}, "this is a 7-Zip archive; unpack it first"},
        {257, {"ustar\0", 6}, "this is a tar archive; unpack it first"},
        {257, {"ustar  \0", 8}, "this is a tar archive; unpack it first"},
        {0, {"PAR1\x15", 5}, "this is a Parquet table; export its columns as text"},
        {0, {"\3757zXZ", 5}, "this is compressed with xz; pipe it through xzcat"},
        {0, {"\x28\xb5\x2f\xfd", 4}, "this is compressed with zstd; pipe it through zstdcat"},
        {0, {"\x04\x22\x4d\x18", 4}, "this is compressed with LZ4; pipe it through lz4cat"},
    };
    /* The level stands between the two. */
    if (text_starts_with(start, "BZh") && has_at(start, 4, text_of("1AY&SY")))
        return "this is compressed with bzip2; pipe it through bzcat";
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (has_at(start, formats[i].at, formats[i].magic))
            return formats[i].problem;
    return NULL;
}

const char *row_format(struct text row)
{
    struct text rest = row;
    struct text first = take_word(&rest);
    if (text_starts_with(first, "<?xml") || text_starts_with(first, "<tmx") ||
        text_starts_with(first, "<xliff") || text_starts_with(first, "<!DOCTYPE"))
        return "this is XML, such as TMX or XLIFF; export its sentences as tab-separated text";
    if ((text_starts_with(first, "{") || text_starts_with(first, "[")) &&
        (contains(row, "\"") || (first.size == 1 && is_blank(rest))))
        return "this looks like JSON or JSON Lines; give --jsonl, with a record on each line";
    if (contains(row, "|||"))
        return "they are separated by '|||'; convert it, for example with sed 's/ *||| */\\t/'";
    if (contains(row, ",") || contains(row, ";"))
        return "if this is CSV, with commas or semicolons, save it as tab-separated text and give "
               "--quoted";
    return NULL;
}
