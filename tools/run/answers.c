#include "run/answers.h"

#include <inttypes.h>
#include <string.h>

#include "run/escape.h"
#include "run/json.h"

enum {
    MOST_QUOTED = 60 /* Characters of one span. */
};

/* What may be said of a result: a member of its JSON, and in text a remark. */
static const struct {
    uint32_t flag;
    const char *member, *remark;
} remarks[] = {
    {ATTN_TEXT_CUT_OFF, NULL, "cut off at the length limit; see --max-length"},
    {ATTN_TEXT_SPLIT, "split", NULL},
    {ATTN_TEXT_UNSPLIT, "unsplit",
     "several sentences, of which the model may drop some; see --split sentences"},
    {ATTN_TEXT_LOWERED, "lowered", NULL},
    {ATTN_TEXT_TRUNCATED, "truncated", NULL},
    {ATTN_TEXT_LOOPED, "looped", "the model began to repeat itself, and that loop was broken"},
    {ATTN_TEXT_UNKNOWN, "unknown", "the model wrote an unknown token, which was dropped"},
};

/* The first two numbers of each row are a span of the source. */
struct spans {
    const int32_t *rows;
    int32_t count, width;
};

static struct text text_at(const struct line *line, struct spans spans, int64_t row)
{
    return span_text(buffer_text(&line->text[SOURCE]), spans.rows + row * spans.width);
}

static uint32_t flags_of_all(const struct line *line)
{
    uint32_t flags = 0;
    for (int32_t rank = 0; rank < line_result_count(line); rank++)
        flags |= line_result(line, rank).flags;
    return flags;
}

static void quote(struct text text, struct buffer *out)
{
    struct text rest = text;
    int64_t characters = 0;
    for (; rest.size; characters++) {
        if (characters == MOST_QUOTED)
            text.size -= rest.size;
        (void)utf8_take(&rest);
    }
    buffer_printf(out, " '%.*s", (int)text.size, text.bytes);
    if (characters > MOST_QUOTED)
        buffer_printf(out, "...' (%" PRId64 " characters)", characters);
    else
        buffer_printf(out, "'");
}

static void remark(const struct runner *runner, const struct line *line, const char *what,
                   struct spans spans)
{
    struct buffer quoted = {0};
    for (int32_t i = 0; i < spans.count; i++) {
        buffer_append(&quoted, text_of(i ? "," : ""));
        quote(text_at(line, spans, i), &quoted);
    }
    note("%s, line %" PRId64 ": %s%s.", pairs_name(&runner->pairs, SOURCE), line->number, what,
         buffer_text(&quoted).bytes);
    buffer_free(&quoted);
}

static void print_remarks(const struct runner *runner, const struct line *line)
{
    uint32_t flags = flags_of_all(line);
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        if (flags & remarks[i].flag && remarks[i].remark)
            remark(runner, line, remarks[i].remark, (struct spans){0});
    attn_text_result best = line_result(line, 0);
    if (best.respelt_count)
        remark(runner, line, "the model got another form of",
               (struct spans){best.respelt, best.respelt_count, 2});
    if (best.lost_count)
        remark(runner, line,
               flags & ATTN_TEXT_TRUNCATED ? "truncated, so the model did not get"
                                           : "unknown to the model, and not carried over:",
               (struct spans){best.lost, best.lost_count, 2});
}

/* Line N of the output must answer line N of the input, so a line break is spelt out. */
static void append_on_one_line(struct buffer *out, struct text text)
{
    for (const char *end; text.size && (end = memchr(text.bytes, '\n', text.size));) {
        size_t size = (size_t)(end - text.bytes);
        append_plain(out, (struct text){text.bytes, size - (size && end[-1] == '\r')});
        buffer_append(out, text_of("\\n"));
        text = text_after(text, size + 1);
    }
    append_plain(out, text);
}

static void answer_text(const struct runner *runner, const struct line *line, struct buffer *out)
{
    for (int32_t rank = 0; rank < line_result_count(line); rank++) {
        attn_text_result result = line_result(line, rank);
        buffer_append(out, text_of(rank ? "\t" : ""));
        append_on_one_line(out, result_text(&result));
    }
    print_remarks(runner, line);
}

static void json_spans(const struct line *line, const char *name, struct spans spans,
                       struct buffer *out)
{
    if (!spans.count)
        return;
    buffer_printf(out, ",\"%s\":[", name);
    for (int32_t i = 0; i < spans.count; i++) {
        buffer_append(out, text_of(i ? "," : ""));
        append_json(out, text_at(line, spans, i));
    }
    buffer_printf(out, "]");
}

static void json_remarks(const struct line *line, const attn_text_result *best, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        if (best->flags & remarks[i].flag && remarks[i].member)
            buffer_printf(out, ",\"%s\":true", remarks[i].member);
    json_spans(line, "carried", (struct spans){best->carried, best->carried_count, 4}, out);
    json_spans(line, "respelt", (struct spans){best->respelt, best->respelt_count, 2}, out);
    json_spans(line, "lost", (struct spans){best->lost, best->lost_count, 2}, out);
}

static void answer_json(const struct runner *runner, const struct line *line, struct buffer *out)
{
    attn_text_result best = line_result(line, 0);
    int32_t count = best.length || best.text_size ? line_result_count(line) : 0;
    json_open(runner, line, out);
    buffer_printf(out, ",\"text\":");
    append_json(out, result_text(&best));
    json_remarks(line, &best, out);
    buffer_printf(out, ",\"hypotheses\":[");
    for (int32_t rank = 0; rank < count; rank++) {
        attn_text_result result = line_result(line, rank);
        buffer_printf(out, "%s{\"text\":", rank ? "," : "");
        append_json(out, result_text(&result));
        buffer_printf(out, ",\"score\":");
        append_json_number(out, result.score);
        buffer_printf(out, ",\"cut_off\":%s", result.flags & ATTN_TEXT_CUT_OFF ? "true" : "false");
        json_hypothesis(runner, &result, out);
        buffer_printf(out, "}");
    }
    buffer_printf(out, "]}");
}

void answer_line(struct runner *runner, const struct line *line, struct buffer *out)
{
    if (runner->format == FORMAT_JSONL)
        answer_json(runner, line, out);
    else
        answer_text(runner, line, out);
    runner_plot(runner, line);
}
