#include "speech/writer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "run/escape.h"

#define WORD_JOINER "\xe2\x81\xa0"

struct word {
    struct text text;
    double start, end;
};

static struct text text_in(const attn_segment *segment)
{
    return (struct text){segment->text, segment->text_size};
}

static struct word word_at(const attn_segment *segment, int32_t index)
{
    const int32_t *span = segment->words + 2 * (size_t)index;
    const double *times = segment->word_times + 2 * (size_t)index;
    return (struct word){
        {segment->text + span[0], (size_t)(span[1] - span[0])}, times[0], times[1]};
}

static void write_text(struct buffer *out, const attn_segment *segment)
{
    if (segment->word_count == 0) {
        append_plain(out, text_in(segment));
        buffer_printf(out, "\n");
    }
    for (int32_t i = 0; i < segment->word_count; i++) {
        struct word word = word_at(segment, i);
        buffer_printf(out, "%.2f\t%.2f\t", word.start, word.end);
        append_plain(out, word.text);
        buffer_printf(out, "\n");
    }
}

static void append_members(struct buffer *out, struct word timed)
{
    buffer_printf(out, "\"start\":%.2f,\"end\":%.2f,\"text\":", timed.start, timed.end);
    append_json(out, timed.text);
}

static void write_json(struct buffer *out, const char *path, const attn_segment *segment)
{
    buffer_printf(out, "{\"file\":");
    append_json(out, text_of(path));
    buffer_printf(out, ",\"language\":\"%s\",", segment->language);
    append_members(out, (struct word){text_in(segment), segment->start, segment->end});
    for (int32_t i = 0; i < segment->word_count; i++) {
        buffer_printf(out, "%s", i ? "},{" : ",\"words\":[{");
        append_members(out, word_at(segment, i));
    }
    buffer_printf(out, "%s}\n", segment->word_count ? "}]" : "");
}

static void append_time(struct buffer *out, double seconds, char point)
{
    int64_t time = llround(1000 * seconds);
    buffer_printf(out, "%02" PRId64 ":%02d:%02d%c%03d", time / 3600000, (int)(time / 60000 % 60),
                  (int)(time / 1000 % 60), point, (int)(time % 1000));
}

static void append_times(struct buffer *out, const attn_segment *segment, char point)
{
    append_time(out, segment->start, point);
    buffer_printf(out, " --> ");
    append_time(out, segment->end, point);
    buffer_printf(out, "\n");
}

/* SRT has no escapes. An invisible character keeps players from seeing a tag or a cue's arrow. */
static const char *srt_escape(char byte)
{
    return byte == '<'    ? "<" WORD_JOINER
           : byte == '{'  ? "{" WORD_JOINER
           : byte == '\\' ? "\\" WORD_JOINER
           : byte == '>'  ? WORD_JOINER ">"
                          : NULL;
}

static const char *vtt_escape(char byte)
{
    return byte == '<' ? "&lt;" : byte == '>' ? "&gt;" : byte == '&' ? "&amp;" : NULL;
}

static void append_escaped(struct buffer *out, struct text text, const char *(*escape)(char))
{
    size_t done = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!escape(text.bytes[i]))
            continue;
        append_plain(out, (struct text){text.bytes + done, i - done});
        buffer_append(out, text_of(escape(text.bytes[i])));
        done = i + 1;
    }
    append_plain(out, text_after(text, done));
}

static void write_srt(struct buffer *out, int64_t number, const attn_segment *segment)
{
    buffer_printf(out, "%" PRId64 "\n", number);
    append_times(out, segment, ',');
    append_escaped(out, text_in(segment), srt_escape);
    buffer_printf(out, "\n\n");
}

/* A word's time must come strictly between the one before and the cue's end. */
static void write_vtt(struct buffer *out, const attn_segment *segment)
{
    append_times(out, segment, '.');
    struct text rest = text_in(segment);
    for (int32_t i = 1; i < segment->word_count; i++) {
        struct word word = word_at(segment, i);
        if (word.start <= word_at(segment, i - 1).start || word.start >= segment->end)
            continue;
        struct text before = {rest.bytes, (size_t)(word.text.bytes - rest.bytes)};
        append_escaped(out, before, vtt_escape);
        rest = text_after(rest, before.size);
        buffer_printf(out, "<");
        append_time(out, word.start, '.');
        buffer_printf(out, ">");
    }
    append_escaped(out, rest, vtt_escape);
    buffer_printf(out, "\n\n");
}

void write_heading(struct writer *self, bool is_named)
{
    if (is_named && self->format != TRANSCRIPT_JSONL) {
        buffer_printf(&self->out, "==> ");
        append_plain(&self->out, text_of(self->path));
        buffer_printf(&self->out, " <==\n");
    }
    if (self->format == TRANSCRIPT_VTT)
        buffer_printf(&self->out, "WEBVTT\n\n");
}

void write_segment(struct writer *self, const attn_segment *segment)
{
    self->segments++;
    if (self->format == TRANSCRIPT_TEXT)
        write_text(&self->out, segment);
    else if (self->format == TRANSCRIPT_JSONL)
        write_json(&self->out, self->path, segment);
    else if (self->format == TRANSCRIPT_SRT)
        write_srt(&self->out, self->segments, segment);
    else
        write_vtt(&self->out, segment);
}
