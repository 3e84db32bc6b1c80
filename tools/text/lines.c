#include "text/lines.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unicode/ucnv.h>
#include <unicode/ustring.h>

#include "base/common.h"
#include "text/formats.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    MOST_SKIPPED = 1 << 28
};

bool lines_open(struct lines *lines, const char *path)
{
    *lines = (struct lines){.name = strcmp(path, "-") == 0 ? "standard input" : path};
    lines->input = input_open(path);
    if (!lines->input)
        buffer_printf(&lines->error, "cannot open %s: %s", lines->name, strerror(errno));
    return lines->input != NULL;
}

void lines_close(struct lines *lines)
{
    input_close(lines->input);
    ucnv_close(lines->utf16);
    buffer_free(&lines->raw);
    buffer_free(&lines->decoded);
    buffer_free(&lines->error);
}

static void decide_encoding(struct lines *lines)
{
    struct text start = buffer_text(&lines->raw);
    bool may_be_mark = start.size == 0 || (unsigned char)start.bytes[0] >= 0xfe;
    if (may_be_mark && start.size < 4 && !lines->ended)
        return;
    lines->is_decided = true;
    if (text_starts_with(start, "\xff\xfe") || text_starts_with(start, "\xfe\xff")) {
        UErrorCode status = U_ZERO_ERROR;
        lines->utf16 = ucnv_open("UTF-16", &status);
        ucnv_setToUCallBack(lines->utf16, UCNV_TO_U_CALLBACK_STOP, NULL, NULL, NULL, &status);
        if (U_FAILURE(status))
            die("cannot read UTF-16: %s", u_errorName(status));
    }
    const char *problem = binary_format(start);
    if (problem) {
        lines->problem = problem;
        lines->raw.size = 0;
    }
}

/* The converter keeps a character that has arrived in part. What precedes a fault is decoded. */
static void decode_utf16(struct lines *lines)
{
    struct text raw = buffer_text(&lines->raw);
    const size_t most = raw.size / 2 + U16_MAX_LENGTH;
    UChar *units = allocate(most, sizeof *units);
    UChar *end = units;
    UErrorCode status = U_ZERO_ERROR;
    ucnv_toUnicode(lines->utf16, &end, units + most, &raw.bytes, raw.bytes + raw.size, NULL,
                   (UBool)lines->ended, &status);
    if (U_FAILURE(status) && !lines->problem)
        lines->problem = status == U_TRUNCATED_CHAR_FOUND
                             ? "the UTF-16 text ends inside a character"
                             : "half of a UTF-16 surrogate pair";
    int32_t size = 0;
    status = U_ZERO_ERROR;
    u_strToUTF8(buffer_reserve(&lines->decoded, 3 * most), (int32_t)(3 * most), &size, units,
                (int32_t)(end - units), &status);
    lines->decoded.size += (size_t)size;
    free(units);
}

static void drop_front(struct buffer *buffer, size_t size)
{
    if (size == 0)
        return;
    buffer->size -= size;
    memmove(buffer->bytes, buffer->bytes + size, buffer->size);
}

/* Decodes more of the file; false if nothing has arrived. */
static bool decode_more(struct lines *lines, bool wait)
{
    enum reading reading = input_read(lines->input, wait, &lines->raw, &lines->problem);
    if (reading == READ_LATER)
        return false;
    lines->ended = reading != READ_OK;
    drop_front(&lines->decoded, lines->start);
    lines->start = 0;
    if (!lines->is_decided)
        decide_encoding(lines);
    if (lines->is_decided) {
        if (lines->utf16)
            decode_utf16(lines);
        else
            buffer_append(&lines->decoded, buffer_text(&lines->raw));
        lines->raw.size = 0;
    }
    lines->ended = lines->ended || lines->problem;
    return true;
}

static struct text unread(const struct lines *lines)
{
    return text_after(buffer_text(&lines->decoded), lines->start);
}

/* Finds the next line's end in what is decoded. A CR counts only once no LF has come within the
 * longest line or the whole file, for a stray CR in a sentence must not split it. */
static const char *find_line_end(struct lines *lines)
{
    struct text rest = unread(lines);
    size_t reach = (size_t)lesser((int64_t)rest.size, MAX_LINE_BYTES + 2);
    const char *end = memchr(rest.bytes + lines->searched, lines->line_end ? lines->line_end : '\n',
                             reach - lines->searched);
    if (!end && !lines->line_end && (lines->ended || reach == MAX_LINE_BYTES + 2))
        end = memchr(rest.bytes, '\r', reach);
    lines->searched = end ? 0 : reach;
    if (end)
        lines->line_end = *end;
    return end;
}

static enum reading fail(struct lines *lines, const char *problem)
{
    lines->error.size = 0;
    buffer_printf(&lines->error, "%s, line %" PRId64 ": %s", lines->name, lines->number, problem);
    return READ_FAILED;
}

static enum reading check_line(struct lines *lines, struct text line)
{
    if (memchr(line.bytes, '\0', line.size))
        return fail(lines, "a NUL character; this is not text, or it is UTF-16 without a "
                           "byte-order mark. Save it as UTF-8");
    if (line.size > MAX_LINE_BYTES) {
        (void)fail(lines, "longer than the limit of 1 MiB; put each sentence on its own line");
        return READ_REFUSED;
    }
    if (memchr(line.bytes, '\n', line.size))
        return fail(lines, "an LF in a file whose lines end with CR; use one kind of line end");
    for (struct text rest = line; rest.size;) {
        const char *at = rest.bytes;
        if (utf8_take(&rest) == UTF8_INVALID) {
            (void)fail(lines, "not valid UTF-8");
            buffer_printf(&lines->error,
                          " (0x%02X at byte %td); convert the file, for example with "
                          "'iconv -f WINDOWS-1252 -t UTF-8'",
                          (unsigned char)*at, at - line.bytes + 1);
            return READ_FAILED;
        }
    }
    return READ_OK;
}

/* Passes over what is left of a line that was too long, unless it seems to have no end. */
static enum reading skip_rest(struct lines *lines, bool wait)
{
    while (lines->skipped) {
        struct text rest = unread(lines);
        const char *end = memchr(rest.bytes, lines->line_end ? lines->line_end : '\n', rest.size);
        lines->start += end ? (size_t)(end - rest.bytes) + 1 : rest.size;
        lines->skipped = end || lines->ended ? 0 : lines->skipped + rest.size;
        if (lines->skipped > MOST_SKIPPED)
            return fail(lines, "no end within 256 MiB, so the rest is not read");
        if (lines->skipped && !decode_more(lines, wait))
            return READ_LATER;
    }
    return READ_OK;
}

enum reading lines_next(struct lines *lines, bool wait, struct text *line)
{
    enum reading skipping = skip_rest(lines, wait);
    if (skipping != READ_OK)
        return skipping;
    const char *end = find_line_end(lines);
    while (!end && !lines->ended && lines->searched < MAX_LINE_BYTES + 2) {
        if (!decode_more(lines, wait))
            return READ_LATER;
        end = find_line_end(lines);
    }
    *line = (struct text){unread(lines).bytes, lines->searched};
    if (end)
        line->size = (size_t)(end - line->bytes);
    lines->skipped = !end && line->size == MAX_LINE_BYTES + 2 ? line->size : 0;
    lines->start += line->size + (end != NULL);
    lines->searched = 0;
    /* Joined files have marks on any line. */
    while (!lines->skipped && text_starts_with(*line, BYTE_ORDER_MARK))
        *line = text_after(*line, strlen(BYTE_ORDER_MARK));
    if (!end && line->size == 0 && lines->ended && !lines->problem)
        return READ_END;

    lines->number++;
    if (!end && !lines->skipped && lines->problem)
        return fail(lines, lines->problem);
    if (end && line->size && line->bytes[line->size - 1] == '\r')
        line->size--;
    return check_line(lines, *line);
}
