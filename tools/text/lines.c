#include "text/lines.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/common.h"
#include "text/formats.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define TOO_LONG "longer than the limit of 1 MiB; put each sentence on its own line"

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
    lines->encoding = ENCODING_UTF8;
    if (text_starts_with(start, "\xff\xfe"))
        lines->encoding = ENCODING_UTF16_LITTLE;
    if (text_starts_with(start, "\xfe\xff"))
        lines->encoding = ENCODING_UTF16_BIG;
    const char *problem = binary_format(start);
    if (problem) {
        lines->problem = problem;
        lines->raw.size = 0;
    }
}

static int32_t unit_at(const struct lines *lines, size_t at)
{
    const unsigned char *bytes = (const unsigned char *)lines->raw.bytes + at;
    return lines->encoding == ENCODING_UTF16_BIG ? bytes[0] << 8 | bytes[1]
                                                 : bytes[1] << 8 | bytes[0];
}

/* Decodes the whole characters, and returns how many bytes they took. */
static size_t decode_utf16(struct lines *lines)
{
    size_t at = 0;
    while (at + 2 <= lines->raw.size) {
        int32_t code = unit_at(lines, at);
        if (code >= 0xd800 && code <= 0xdfff) {
            if (at + 4 > lines->raw.size)
                break;
            int32_t low = unit_at(lines, at + 2);
            if (code >= 0xdc00 || low < 0xdc00 || low > 0xdfff) {
                lines->problem = "half of a UTF-16 surrogate pair";
                break;
            }
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
            at += 2;
        }
        at += 2;
        lines->decoded.size += utf8_encode(code, buffer_reserve(&lines->decoded, 4));
    }
    if (lines->ended && at < lines->raw.size && !lines->problem)
        lines->problem = "the UTF-16 text ends inside a character";
    return at;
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
    if (lines->encoding == ENCODING_UNDECIDED)
        decide_encoding(lines);
    if (lines->encoding == ENCODING_UTF8) {
        buffer_append(&lines->decoded, buffer_text(&lines->raw));
        lines->raw.size = 0;
    } else if (lines->encoding != ENCODING_UNDECIDED) {
        drop_front(&lines->raw, decode_utf16(lines));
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
    buffer_printf(&lines->error, "%s, line %" PRId64 ": %s", lines->name, lines->number, problem);
    return READ_FAILED;
}

static enum reading check_line(struct lines *lines, struct text line)
{
    if (memchr(line.bytes, '\0', line.size))
        return fail(lines, "a NUL character; this is not text, or it is UTF-16 without a "
                           "byte-order mark. Save it as UTF-8");
    if (line.size > MAX_LINE_BYTES)
        return fail(lines, TOO_LONG);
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

enum reading lines_next(struct lines *lines, bool wait, struct text *line)
{
    const char *end = find_line_end(lines);
    while (!end && !lines->ended && lines->searched < MAX_LINE_BYTES + 2) {
        if (!decode_more(lines, wait))
            return READ_LATER;
        end = find_line_end(lines);
    }
    *line = unread(lines);
    if (end)
        line->size = (size_t)(end - line->bytes);
    lines->start += line->size + (end != NULL);
    lines->searched = 0;
    while (text_starts_with(*line, BYTE_ORDER_MARK)) /* Joined files have them on any line. */
        *line = text_after(*line, strlen(BYTE_ORDER_MARK));
    if (!end && line->size == 0 && lines->ended && !lines->problem)
        return READ_END;

    lines->number++;
    if (!end && lines->problem)
        return fail(lines, lines->problem);
    if (!end && !lines->ended && !memchr(line->bytes, '\0', line->size))
        return fail(lines, TOO_LONG);
    if (end && line->size && line->bytes[line->size - 1] == '\r')
        line->size--;
    return check_line(lines, *line);
}
