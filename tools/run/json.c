#include "run/json.h"

#include "run/escape.h"

static void json_tokens(const struct runner *runner, int side, const int32_t *ids, int32_t count,
                        struct buffer *out)
{
    buffer_printf(out, "[");
    for (int32_t i = 0; i < count; i++) {
        buffer_append(out, text_of(i ? "," : ""));
        append_json(out, text_of(attn_text_piece(runner->translator, side, ids[i])));
    }
    buffer_printf(out, "]");
}

void json_open(const struct runner *runner, const struct line *line, struct buffer *out)
{
    attn_text_result best = line_result(line, 0);
    buffer_printf(out, "{\"line\":%lld,\"source\":", (long long)line->number);
    append_json(out, buffer_text(&line->text[SOURCE]));
    buffer_printf(out, ",\"source_tokens\":");
    json_tokens(runner, SOURCE, best.source_tokens, best.source_length, out);
    if (line->refusal.size) {
        buffer_printf(out, ",\"error\":");
        append_json(out, buffer_text(&line->refusal));
    }
}

void json_hypothesis(const struct runner *runner, const attn_text_result *result,
                     struct buffer *out)
{
    buffer_printf(out, ",\"tokens\":");
    json_tokens(runner, TARGET, result->tokens, result->length, out);
    buffer_printf(out, ",\"token_scores\":");
    append_json_numbers(out, result->token_scores, result->length);
    buffer_printf(out, ",\"log_probability\":");
    append_json_number(out, result->log_probability);
    if (!runner->prints_weights)
        return;
    if (result->length && !result->weights) {
        buffer_printf(out, ",\"weights\":null");
        return;
    }
    buffer_printf(out, ",\"weights\":[");
    for (int64_t row = 0; row < result->length; row++) {
        buffer_append(out, text_of(row ? "," : ""));
        append_json_numbers(out, result->weights + row * result->source_length,
                            result->source_length);
    }
    buffer_printf(out, "]");
}
