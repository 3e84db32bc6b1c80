#include "run/target.h"

#include <algorithm>

namespace attn
{

Spelling read_prefix(const attn_translator &translator, std::string_view text)
{
    if (text.empty())
        return {};
    Spelling prefix = {utf8_of(normalized(characters_of(text))), {}};
    prefix.tokens = translator.tokenizer(ATTN_TEXT_TARGET).encode(characters_of(prefix.text));
    return prefix;
}

Spelling spell(const Call &call, const Job &job, const int32_t *ids, size_t count,
               bool more_may_come)
{
    const Tokens &forced = job.prefix.tokens;
    Spelling spelling;
    size_t given = 0;
    for (; given < std::min(count, forced.size()) && ids[given] == forced.ids[given]; given++)
        spelling.tokens.add(ids[given], forced.spans[given]);
    if (given)
        spelling.text = job.prefix.text.substr(0, forced.spans[given - 1].end);
    call.translator.tokenizer(ATTN_TEXT_TARGET)
        .spell(spelling, ids + given, count - given, more_may_come);
    return spelling;
}

// In order, and with those that overlap as one.
static void tidy(std::vector<Span> &spans)
{
    std::sort(spans.begin(), spans.end(), [](Span a, Span b) { return a.begin < b.begin; });
    size_t kept = 0;
    for (Span span : spans) {
        if (kept && span.begin <= spans[kept - 1].end)
            spans[kept - 1].end = std::max(spans[kept - 1].end, span.end);
        else
            spans[kept++] = span;
    }
    spans.resize(kept);
}

Result result_of(const Call &call, const Job &job, const attn_hypothesis *hypothesis,
                 bool keeps_weights)
{
    const Sentence &sentence = job.sentence;
    std::string_view source = call.text(ATTN_TEXT_SOURCE, job.item);
    Result result;
    result.flags = sentence.flags;
    result.source = sentence.tokens;
    result.respelt = sentence.respelt;
    result.lost = sentence.lost;
    result.target.text = job.prefix.text;
    Attention attention = {hypothesis ? hypothesis->weights : nullptr, sentence.tokens.size()};
    if (hypothesis) {
        bool is_cut = hypothesis->flags & ATTN_HYPOTHESIS_CUT_OFF;
        result.flags |= is_cut ? ATTN_TEXT_CUT_OFF : 0;
        result.set_scores(*hypothesis, keeps_weights);
        // A model may have its end token forced at the limit.
        int32_t last = hypothesis->length ? hypothesis->tokens[hypothesis->length - 1] : -1;
        bool has_end = !is_cut || last == call.translator.options.end_id;
        result.target = spell(call, job, hypothesis->tokens, hypothesis->length - has_end, is_cut);
        if (is_cut && result.target.tokens.size() < job.prefix.tokens.size())
            result.target.text = job.prefix.text;
        auto end = static_cast<int32_t>(result.target.text.size());
        if (has_end)
            result.target.tokens.add(last, {end, end}, false);
    }
    if (!sentence.literals.empty()) {
        Carried carried = carry_over(result.target, static_cast<int32_t>(job.prefix.text.size()),
                                     call.translator.tokenizer(ATTN_TEXT_TARGET).unknown_id(),
                                     {source, sentence.tokens, sentence.literals}, attention);
        result.carried = std::move(carried.copies);
        result.lost.insert(result.lost.end(), carried.lost.begin(), carried.lost.end());
    }
    for (Span span : sentence.watched)
        if (result.target.text.find(span.of(source)) == std::string::npos)
            result.lost.push_back(span);
    tidy(result.lost);
    if (call.wants(ATTN_TEXT_LINKS))
        result.link(words_of(result.target.text, result.target.tokens, false),
                    words_of(source, sentence.tokens, false), attention);
    return result;
}

} // namespace attn
