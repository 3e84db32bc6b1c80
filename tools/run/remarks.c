#include "run/remarks.h"

#include <inttypes.h>

#include "run/escape.h"

/* The first two numbers of each row are a span of the source. */
struct spans {
    const int32_t *rows;
    int32_t count, width;
};

static struct text text_at(const struct sentence *sentence, struct spans spans, int64_t row)
{
    return span_text(buffer_text(&sentence->text[SOURCE]), spans.rows + row * spans.width);
}

static void remark(const struct runner *runner, const struct sentence *sentence, const char *what,
                   struct spans spans)
{
    struct buffer quoted = {0};
    for (int32_t i = 0; i < spans.count; i++) {
        buffer_append(&quoted, text_of(i ? ", '" : " '"));
        buffer_append(&quoted, text_at(sentence, spans, i));
        buffer_append(&quoted, text_of("'"));
    }
    note("%s, line %" PRId64 ": %s%s.", pairs_name(&runner->pairs, SOURCE), sentence->line, what,
         buffer_text(&quoted).bytes);
    buffer_free(&quoted);
}

void print_remarks(const struct runner *runner, const struct sentence *sentence)
{
    const struct spans none = {0};
    uint32_t flags = 0;
    for (int32_t i = 0; i < attn_text_results_count(sentence->results, sentence->item); i++)
        flags |= sentence_result(sentence, i).flags;
    if (flags & ATTN_TEXT_CUT_OFF)
        remark(runner, sentence, "cut off at the length limit; see --max-length", none);
    if (flags & ATTN_TEXT_UNSPLIT)
        remark(runner, sentence,
               "several sentences, of which the model may drop some; see --split sentences", none);
    attn_text_result best = sentence_result(sentence, 0);
    if (best.respelt_count)
        remark(runner, sentence, "the model got another form of",
               (struct spans){best.respelt, best.respelt_count, 2});
    if (best.lost_count)
        remark(runner, sentence, "unknown to the model, and not carried over:",
               (struct spans){best.lost, best.lost_count, 2});
}

static void json_spans(const struct sentence *sentence, const char *name, struct spans spans,
                       struct buffer *out)
{
    buffer_printf(out, ",\"%s\":[", name);
    for (int32_t i = 0; i < spans.count; i++) {
        buffer_append(out, text_of(i ? "," : ""));
        append_json(out, text_at(sentence, spans, i));
    }
    buffer_printf(out, "]");
}

void json_remarks(const struct sentence *sentence, struct buffer *out)
{
    static const struct {
        const char *name;
        uint32_t flag;
    } switches[] = {
        {"split", ATTN_TEXT_SPLIT},
        {"unsplit", ATTN_TEXT_UNSPLIT},
        {"lowered", ATTN_TEXT_LOWERED},
    };
    attn_text_result best = sentence_result(sentence, 0);
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (best.flags & switches[i].flag)
            buffer_printf(out, ",\"%s\":true", switches[i].name);
    if (best.carried_count)
        json_spans(sentence, "carried", (struct spans){best.carried, best.carried_count, 4}, out);
    if (best.respelt_count)
        json_spans(sentence, "respelt", (struct spans){best.respelt, best.respelt_count, 2}, out);
    if (best.lost_count)
        json_spans(sentence, "lost", (struct spans){best.lost, best.lost_count, 2}, out);
}
