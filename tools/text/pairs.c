#include "text/pairs.h"

#include <inttypes.h>
#include <string.h>

#include "text/fields.h"
#include "text/formats.h"
#include "text/records.h"

static enum reading file_failed(struct pairs *pairs, int side)
{
    pairs->error.size = 0;
    buffer_append(&pairs->error, buffer_text(&pairs->files[side].error));
    return READ_FAILED;
}

bool pairs_open(struct pairs *pairs, const struct pair_layout *layout)
{
    *pairs = (struct pairs){.layout = *layout};
    for (int side = 0; side < SIDES; side++) {
        pairs->states[side] = layout->paths[side] ? READ_LATER : READ_END;
        if (layout->paths[side] && !lines_open(&pairs->files[side], layout->paths[side])) {
            (void)file_failed(pairs, side);
            return false;
        }
    }
    return true;
}

void pairs_close(struct pairs *pairs)
{
    for (int side = 0; side < SIDES; side++) {
        lines_close(&pairs->files[side]);
        buffer_free(&pairs->unquoted[side]);
    }
    buffer_free(&pairs->error);
}

const char *pairs_name(const struct pairs *pairs, int side)
{
    return pairs->files[pairs->layout.paths[side] ? side : SOURCE].name;
}

/* Reads the longer file to its end, so that the message can give both counts. */
static enum reading refuse_counts(struct pairs *pairs, int longer)
{
    struct text line;
    enum reading reading = READ_OK;
    while (reading == READ_OK || reading == READ_REFUSED)
        reading = lines_next(&pairs->files[longer], true, &line);
    if (reading == READ_FAILED)
        return file_failed(pairs, longer);
    const struct lines *files = pairs->files;
    pairs->error.size = 0;
    buffer_printf(&pairs->error,
                  "%s has %" PRId64 " line%s but %s has %" PRId64
                  "; line N of one must go with line N of the other",
                  files[SOURCE].name, files[SOURCE].number, plural(files[SOURCE].number),
                  files[TARGET].name, files[TARGET].number);
    return READ_FAILED;
}

/* Starts a message about the row last read, and returns it for the cause to be added. */
static struct buffer *row_error(struct pairs *pairs)
{
    const struct lines *file = &pairs->files[SOURCE];
    pairs->error.size = 0;
    buffer_printf(&pairs->error, "%s, line %" PRId64 ": ", file->name, file->number);
    return &pairs->error;
}

/* Sentences have quotation marks of their own, so this is never more than a suspicion. */
static void suspect_quoting(struct pairs *pairs, struct text row)
{
    if (pairs->layout.quoted || pairs->quote_seen || !memchr(row.bytes, '"', row.size))
        return;
    pairs->quote_seen = true;
    if (row_looks_quoted(row))
        note("%s, line %" PRId64 ": these quotation marks are read as text. If a spreadsheet or a "
             "CSV writer added them, give --quoted.",
             pairs->files[SOURCE].name, pairs->files[SOURCE].number);
}

/* `filled` leaves out the empty columns that spreadsheets pad a row with. */
static enum reading check_width(struct pairs *pairs, struct text row, int64_t width, int64_t filled)
{
    if (!pairs->row_width) {
        pairs->row_width = width;
        pairs->first_row = pairs->files[SOURCE].number;
    }
    int64_t needed = greater(pairs->layout.columns[SOURCE], pairs->layout.columns[TARGET]);
    if (width >= needed && filled <= pairs->row_width)
        return READ_OK;
    bool is_first = pairs->first_row == pairs->files[SOURCE].number;
    const char *format = width == 1 && is_first ? row_format(row) : NULL;
    if (format) {
        buffer_printf(row_error(pairs), "no tab between the columns: %s", format);
        return READ_FAILED;
    }
    buffer_printf(row_error(pairs), "%" PRId64 " tab-separated column%s, but ", width,
                  plural(width));
    if (width < needed)
        buffer_printf(&pairs->error, "column %" PRId64 " is needed", needed);
    else
        buffer_printf(&pairs->error,
                      "line %" PRId64 " has %" PRId64 "; is there a tab in a sentence?",
                      pairs->first_row, pairs->row_width);
    return READ_FAILED;
}

static enum reading split_row(struct pairs *pairs, struct text row)
{
    bool quoted = pairs->layout.quoted;
    int64_t width = 0;
    int64_t filled = 0;
    const struct text whole = row;
    suspect_quoting(pairs, row);
    for (bool more = true; more;) {
        int64_t size = field_size(row, quoted);
        width++;
        if (size < 0 && !pairs->row_width && !memchr(whole.bytes, '\t', whole.size) &&
            pairs->layout.columns[TARGET] && row_format(whole))
            return check_width(pairs, whole, 1, 1);
        if (size < 0) {
            buffer_printf(row_error(pairs),
                          "column %" PRId64 " starts with a quotation mark but is not a quoted "
                          "field; remove any line break in it, or leave out --quoted",
                          width);
            return READ_FAILED;
        }
        struct text field = {row.bytes, (size_t)size};
        filled = is_blank(field) ? filled : width;
        for (int side = 0; side < SIDES; side++)
            if (pairs->layout.columns[side] == width)
                pairs->sides[side] = quoted ? field_unquote(field, &pairs->unquoted[side]) : field;
        more = field.size < row.size;
        row = text_after(row, field.size + more);
    }
    return check_width(pairs, whole, width, filled);
}

/* A title in the header's place would have the real header read as a pair. */
static enum reading check_header(struct pairs *pairs, struct text row)
{
    if (split_row(pairs, row) == READ_FAILED)
        return READ_FAILED;
    for (int side = 0; side < SIDES; side++) {
        if (pairs->layout.columns[side] && is_blank(pairs->sides[side])) {
            buffer_printf(row_error(pairs),
                          "the header has no name for column %d; remove any lines above the names",
                          pairs->layout.columns[side]);
            return READ_FAILED;
        }
    }
    /* Columns are chosen by number, so show which they turned out to be. */
    for (int side = 0; side < SIDES; side++)
        if (pairs->layout.columns[side])
            note("%s: the %s is column %d, '%.*s'.", pairs->files[SOURCE].name, side_name(side),
                 pairs->layout.columns[side], (int)pairs->sides[side].size,
                 pairs->sides[side].bytes);
    return READ_OK;
}

/* A fault in the first record is more likely one of the whole file, or of the names. */
static enum reading split_record(struct pairs *pairs, struct text line)
{
    const struct pair_layout *layout = &pairs->layout;
    if (!record_read(line, layout->fields, pairs->unquoted, row_error(pairs)))
        return layout->refuses_singly && pairs->record_seen ? READ_REFUSED : READ_FAILED;
    pairs->record_seen = true;
    for (int side = 0; side < SIDES; side++)
        if (layout->fields[side].size)
            pairs->sides[side] = buffer_text(&pairs->unquoted[side]);
    return READ_OK;
}

static enum reading read_side(struct pairs *pairs, int side, bool wait)
{
    struct lines *file = &pairs->files[side];
    enum reading reading = lines_next(file, wait, &pairs->lines[side]);
    if (reading == READ_OK && file->number == 1 && side == SOURCE && pairs->layout.header) {
        if (check_header(pairs, pairs->lines[side]) == READ_FAILED)
            return READ_FAILED;
        reading = lines_next(file, wait, &pairs->lines[side]);
    }
    if (reading != READ_FAILED && reading != READ_REFUSED)
        return reading;
    bool is_header = file->number == 1 && side == SOURCE && pairs->layout.header;
    (void)file_failed(pairs, side);
    return pairs->layout.refuses_singly && !is_header ? reading : READ_FAILED;
}

enum reading pairs_next(struct pairs *pairs, bool wait)
{
    enum reading *states = pairs->states;
    for (int side = 0; side < SIDES; side++) {
        if (states[side] == READ_LATER)
            states[side] = read_side(pairs, side, wait);
        if (states[side] == READ_LATER || states[side] == READ_FAILED)
            return states[side];
    }
    if (states[SOURCE] == READ_END && states[TARGET] == READ_END)
        return READ_END;

    bool is_refused = states[SOURCE] == READ_REFUSED || states[TARGET] == READ_REFUSED;
    pairs->number = greater(pairs->files[SOURCE].number, pairs->files[TARGET].number);
    for (int side = 0; side < SIDES; side++)
        pairs->sides[side] = states[side] == READ_OK ? pairs->lines[side] : text_of("");
    for (int side = 0; side < SIDES; side++) {
        /* Blank lines past the other file's end shift nothing, so they are let through. */
        int other = SIDES - 1 - side;
        if (pairs->layout.paths[other] && states[other] == READ_END &&
            (is_refused || !is_blank(pairs->sides[side])))
            return refuse_counts(pairs, side);
        if (states[side] != READ_END)
            states[side] = READ_LATER;
    }
    if (is_refused)
        return READ_REFUSED;
    if (is_blank(pairs->sides[SOURCE]))
        return READ_OK;
    if (pairs->layout.fields[SOURCE].size)
        return split_record(pairs, pairs->sides[SOURCE]);
    return pairs->layout.columns[SOURCE] ? split_row(pairs, pairs->sides[SOURCE]) : READ_OK;
}
