#include "run/source.h"

#include "base/poll.h"

namespace attn
{
namespace
{

Reading with_stored(Reading reading, const Rules &rules)
{
    auto fill = [&](int32_t &rule, std::optional<bool> stored) {
        if (rule == ATTN_TEXT_AUTO && stored && !reading.is_forced)
            rule = *stored ? ATTN_TEXT_ON : ATTN_TEXT_OFF;
    };
    fill(reading.split, rules.split);
    fill(reading.lower, rules.lower);
    fill(reading.carry, rules.carry);
    return reading;
}

// A model that takes paragraphs still cannot write their line breaks, so it gets them one by one,
// unless the caller asks for the whole text.
Cuts cuts_of(const Reading &asked, const Rules &rules)
{
    int32_t split = with_stored(asked, rules).split;
    if (split == ATTN_TEXT_ON)
        return Cuts::sentences;
    if (asked.generates || asked.split == ATTN_TEXT_OFF)
        return Cuts::none;
    bool takes_paragraphs = split == ATTN_TEXT_OFF || rules.lines == Rules::Lines::paragraphs;
    return takes_paragraphs ? Cuts::lines : Cuts::sentences;
}

} // namespace

Sentences::Sentences(const attn_translator &translator, const Reading &reading, const Lead &lead,
                     std::string_view text, int32_t start)
    : translator(translator), rules(translator.rules),
      tokenizer(translator.tokenizer(ATTN_TEXT_SOURCE)), lead(lead),
      reading(with_stored(reading, rules)),
      text(text), whole{start, static_cast<int32_t>(text.size())},
      keeps_margins(reading.generates && cuts_of(reading, rules) == Cuts::none),
      cutter(translator.splitter, rules, text, start, cuts_of(reading, rules))
{
}

// To a model that translates, a line break within a sentence is a space.
Line Sentences::line_of(Span span) const
{
    Line line = characters_of(text, span);
    if (rules.normalizes)
        return normalized(line);
    if (reading.generates || span.of(text).find('\n') == std::string_view::npos)
        return line;
    return with_single_spaces(std::move(line));
}

// One that is blank has an empty span.
Sentence Sentences::read(Part part) const
{
    Sentence sentence;
    Span start = part.is_code ? part.span : start_of(text, part.span, reading.most_bytes);
    bool is_whole = start.end == part.span.end;
    if (!is_whole && !reading.truncates)
        return {ATTN_TEXT_TOO_LONG, part.span};
    Line line = part.is_code ? Line() : line_of(start);
    if (part.is_code || (!is_blank(line) && !has_letter(line) && !translates_numbers()))
        sentence.literals = {{start, std::string(start.of(text))}};
    else if (!is_blank(line))
        sentence = read(line);
    else if (is_whole)
        return {};
    sentence.span = part.span;
    sentence.is_cut = !is_whole;
    if (sentence.is_cut)
        sentence.lost.push_back({start.end, part.span.end});
    return sentence;
}

std::optional<Sentence> Sentences::next()
{
    Span gap = cutter.gap();
    while (!cutter.is_done()) {
        poll();
        Part part = cutter.next();
        // To a model that generates, the white space around a prompt is part of it.
        Sentence sentence = read(keeps_margins ? Part{whole} : part);
        if (sentence.span.empty())
            continue;
        gap.end = sentence.span.begin; // Blank parts may lie between.
        if (!is_first && gap.of(text).find('\n') != std::string_view::npos)
            sentence.gap = gap.of(text);
        sentence.is_glued = !is_first && gap.empty() && code_before(text, gap.begin) < 0x80;
        sentence.flags |= is_first && cutter.is_done() ? 0 : ATTN_TEXT_SPLIT;
        is_first = false;
        return sentence;
    }
    return std::nullopt;
}

} // namespace attn
