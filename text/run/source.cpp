#include "run/source.h"

#include <algorithm>
#include <utility>

#include "base/failure.h"
#include "rules/capitals.h"

namespace attn
{
namespace
{

bool applies(int32_t rule, bool suits_model)
{
    return rule == ATTN_TEXT_AUTO ? suits_model : rule == ATTN_TEXT_ON;
}

// The ">>fra<<" that a line starts with, or nothing.
std::string language_code(const Line &line)
{
    constexpr size_t longest = 32;
    std::string start = utf8_of(part_of(line, 0, std::min(longest, line.size())));
    size_t close = start.find("<<");
    return start.rfind(">>", 0) == 0 && close != std::string::npos ? start.substr(0, close + 2)
                                                                   : "";
}

Line without_margins(const Line &line, size_t first, size_t end)
{
    while (first < end && is_space(line[first].code))
        first++;
    while (first < end && is_space(line[end - 1].code))
        end--;
    return part_of(line, first, end);
}

std::vector<Span> unknown_spans(const Tokens &tokens, const Tokenizer &tokenizer)
{
    std::vector<Span> spans;
    for (size_t i = 0; i < tokens.size(); i++)
        if (tokens.ids[i] == tokenizer.unknown_id() && !tokens.spans[i].empty())
            spans.push_back(tokens.spans[i]);
    return spans;
}

// Which characters the model cannot read: those outside its alphabet, and those in `unknown`.
std::vector<bool> find_unseen(const Line &line, const std::vector<Span> &unknown,
                              const Rules &rules)
{
    std::vector<bool> unseen;
    auto next = unknown.begin();
    for (const Character &each : line) {
        while (next != unknown.end() && next->end < each.span.end)
            ++next;
        bool is_unknown = next != unknown.end() && next->begin <= each.span.begin;
        unseen.push_back(!is_space(each.code) &&
                         (is_unknown || (!rules.alphabet.empty() && !rules.has_seen(each.code))));
    }
    return unseen;
}

std::vector<Markup> strange_markup(const Line &line, const Rules &rules)
{
    std::vector<Markup> markup = find_markup(line);
    auto is_known = [&](const Markup &each) { return rules.known_markup[each.kind]; };
    markup.erase(std::remove_if(markup.begin(), markup.end(), is_known), markup.end());
    return markup;
}

// A sentence with no word left is copied as it is, but for what is lost.
void copy_whole(Sentence &sentence, const Line &line)
{
    Line kept;
    auto lost = sentence.lost.begin();
    for (const Character &each : line) {
        while (lost != sentence.lost.end() && lost->end <= each.span.begin)
            ++lost;
        if (lost == sentence.lost.end() || each.span.begin < lost->begin)
            kept.push_back(each);
    }
    kept = normalized(kept);
    sentence.tokens = {};
    sentence.literals.clear();
    sentence.respelt.clear();
    if (!kept.empty())
        sentence.literals = {{{kept.front().span.begin, kept.back().span.end}, utf8_of(kept)}};
}

// A literal is copied as it was written, whatever the rules have done to its characters since.
void restore_literals(Sentence &sentence, const Line &written)
{
    auto at = written.begin();
    for (Literal &literal : sentence.literals) {
        literal.text.clear();
        for (; at != written.end() && at->span.end <= literal.span.end; ++at)
            if (at->span.end > literal.span.begin)
                append_utf8(literal.text, is_space(at->code) ? ' ' : at->code);
    }
    auto literal = sentence.literals.begin();
    auto is_copied = [&](Span span) {
        while (literal != sentence.literals.end() && literal->span.end < span.end)
            ++literal;
        return literal != sentence.literals.end() && literal->span.begin <= span.begin;
    };
    std::vector<Span> respelt;
    std::remove_copy_if(sentence.respelt.begin(), sentence.respelt.end(),
                        std::back_inserter(respelt), is_copied);
    sentence.respelt = respelt;
}

class Reader
{
  public:
    Reader(const Call &call, const Lead &lead)
        : settings(call.settings), translator(call.translator), rules(translator.rules),
          tokenizer(translator.tokenizer(ATTN_TEXT_SOURCE)), lead(lead)
    {
    }

    Sentence read(const Line &written) const;

  private:
    void carry(Sentence &sentence, Line &line, std::vector<Markup> &markup) const;
    void report(Sentence &sentence, const Line &line) const;

    const Settings &settings;
    const attn_translator &translator;
    const Rules &rules;
    const Tokenizer &tokenizer;
    const Lead &lead;
};

// Notes what the model gets and cannot read.
void Reader::report(Sentence &sentence, const Line &line) const
{
    std::vector<Span> unknown = unknown_spans(sentence.tokens, tokenizer);
    for (Span span : spans_of_runs(line, find_unseen(line, unknown, rules)))
        sentence.lost.push_back(span);
}

// Leaves in `line` what is for the model to translate, and in `markup` what is among that.
void Reader::carry(Sentence &sentence, Line &line, std::vector<Markup> &markup) const
{
    // A pretrained model has met unknown tokens, and copies them. Ours never have.
    bool keeps_unknown = translator.family != Family::own && settings.carry == ATTN_TEXT_AUTO;
    std::vector<Span> unknown;
    if (rules.alphabet.empty()) {
        sentence.tokens = lead.encode(line);
        unknown = unknown_spans(sentence.tokens, tokenizer);
    }
    std::vector<bool> unseen = find_unseen(line, unknown, rules);
    Unreadable found;
    if (keeps_unknown) {
        found = mark_literals(line, unseen, rules);
        size_t kept = 0;
        for (size_t i = 0; i < line.size(); i++)
            if (!unseen[i])
                line[kept++] = line[i];
        line.resize(kept);
    } else {
        found = take_literals(line, unseen, markup, rules);
        markup.clear();
        sentence.tokens = lead.encode(line);
    }
    sentence.literals = std::move(found.literals);
    sentence.lost = std::move(found.lost);
}

Sentence Reader::read(const Line &written) const
{
    Sentence sentence;
    Line line = written;
    if (applies(settings.lower, rules.lowers) && is_in_capitals(line) &&
        restore_case(line, tokenizer, rules))
        sentence.flags |= ATTN_TEXT_LOWERED;
    bool carries = applies(settings.carry, rules.carries);
    if (carries && !rules.alphabet.empty())
        line = translator.respeller.respell(line, sentence.respelt);

    std::vector<Markup> markup = strange_markup(line, rules);
    for (const Markup &each : markup)
        sentence.watched.push_back({line[each.first].span.begin, line[each.end - 1].span.end});
    if (carries)
        carry(sentence, line, markup);
    else
        sentence.tokens = lead.encode(line);
    if (markup.empty())
        sentence.watched.clear();

    auto is_word = [](const Character &each) { return is_wordy(each.code); };
    if (!(sentence.literals.empty() && sentence.lost.empty()) &&
        std::none_of(line.begin(), line.end(), is_word)) {
        copy_whole(sentence, written);
        return sentence;
    }
    restore_literals(sentence, written);
    report(sentence, line);
    // A tokenizer may make nothing of some characters.
    const std::vector<bool> &textual = sentence.tokens.textual;
    if (std::count(textual.begin(), textual.end(), true) == 0) {
        sentence.tokens = {};
        sentence.lost = {{written.front().span.begin, written.back().span.end}};
    }
    return sentence;
}

} // namespace

Lead::Lead(const attn_translator &translator, std::string_view prefix_text, Line &line)
    : translator(translator), prefix(characters_of(prefix_text))
{
    if (translator.family != Family::marian)
        return;
    const Tokenizer &tokenizer = translator.tokenizer(ATTN_TEXT_SOURCE);
    for (Line *each : {&prefix, &line}) { // The line's own replaces the prefix's.
        std::string code = language_code(*each);
        if (code.empty())
            continue;
        if (tokenizer.find(code) != tokenizer.unknown_id()) {
            language = tokenizer.find(code);
            *each = part_of(*each, characters_of(code).size(), each->size());
        } else if (each == &prefix) {
            throw Failure(ATTN_INVALID_ARGUMENT,
                          "the source prefix: " + code + " is not among the model's languages");
        }
    }
}

Tokens Lead::encode(const Line &sentence) const
{
    int32_t begin = sentence.empty() ? 0 : sentence.front().span.begin;
    int32_t end = sentence.empty() ? 0 : sentence.back().span.end;
    Line line;
    for (const Character &each : prefix)
        line.push_back({each.code, {begin, begin}});
    line.insert(line.end(), sentence.begin(), sentence.end());
    if (translator.rules.normalizes && !prefix.empty())
        line = normalized(line);

    Tokens tokens;
    if (language >= 0)
        tokens.add(language, {begin, begin}, false);
    tokens.append(translator.tokenizer(ATTN_TEXT_SOURCE).encode(line));
    for (size_t i = 0; !prefix.empty() && i < tokens.size() && tokens.spans[i].end == begin; i++)
        tokens.textual[i] = false;
    tokens.add(translator.end_id(ATTN_TEXT_SOURCE), {end, end}, false);
    return tokens;
}

std::vector<Sentence> sentences_of(const Call &call, std::string_view text)
{
    const attn_translator &translator = call.translator;
    Rules::Lines lines = translator.rules.lines;
    Line line = translator.read(text);
    Lead lead(translator, call.settings.prefix, line);
    if (is_blank(line))
        return {};

    bool splits = applies(call.settings.split, lines == Rules::Lines::sentences);
    bool doubts = call.settings.split == ATTN_TEXT_AUTO && lines == Rules::Lines::unknown;
    std::vector<size_t> breaks;
    if (splits || doubts)
        breaks = translator.splitter.breaks(line, translator.rules);
    Reader reader(call, lead);
    if (!splits || breaks.empty()) {
        std::vector<Sentence> whole = {reader.read(line)};
        whole[0].flags |= breaks.empty() ? 0 : ATTN_TEXT_UNSPLIT;
        return whole;
    }
    std::vector<Sentence> sentences;
    breaks.push_back(line.size());
    size_t first = 0;
    for (size_t end : breaks) {
        Line part = without_margins(line, std::exchange(first, end), end);
        if (is_blank(part))
            continue;
        sentences.push_back(reader.read(part));
        sentences.back().flags |= ATTN_TEXT_SPLIT;
    }
    return sentences;
}

} // namespace attn
