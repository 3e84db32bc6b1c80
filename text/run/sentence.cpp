// The rules on one sentence: its case, its literals and its tokens.
#include <algorithm>

#include "base/vectors.h"
#include "rules/capitals.h"
#include "rules/stand_ins.h"
#include "run/source.h"

namespace attn
{
namespace
{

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

// A literal is copied as it was written, whatever the rules have done to its characters since. But
// a tab, or a rare kind of line break, would upset those who write translations as lines of fields.
void restore_literals(Sentence &sentence, std::string_view text)
{
    for (Literal &literal : sentence.literals) {
        literal.text.clear();
        for (auto [code, span] : characters_of(text, literal.span)) {
            bool is_plain =
                !is_space(code) || code == '\n' || u_charType(code) == U_SPACE_SEPARATOR;
            append_utf8(literal.text, is_plain ? code : ' ');
        }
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

// Whether the model gets a word that is neither lost nor a literal's mark.
bool has_own_word(const Line &line, const Sentence &sentence, bool numbers_count)
{
    auto literal = sentence.literals.begin();
    auto lost = sentence.lost.begin();
    auto holds = [](Span outer, Span inner) { return outer.begin <= inner.begin; };
    return std::any_of(line.begin(), line.end(), [&](const Character &each) {
        while (literal != sentence.literals.end() && literal->span.end < each.span.end)
            ++literal;
        while (lost != sentence.lost.end() && lost->end < each.span.end)
            ++lost;
        return (numbers_count ? is_wordy(each.code) : u_isalpha(each.code)) &&
               !(lost != sentence.lost.end() && holds(*lost, each.span)) &&
               !(literal != sentence.literals.end() && holds(literal->span, each.span));
    });
}

// Two lists in order, as one. A literal that lies within one of `outer` is part of that.
std::vector<Literal> joined(std::vector<Literal> outer, const std::vector<Literal> &more)
{
    append(outer, more);
    std::stable_sort(outer.begin(), outer.end(), [](const Literal &a, const Literal &b) {
        return a.span.begin < b.span.begin;
    });
    auto holds = [](const Literal &a, const Literal &b) { return b.span.end <= a.span.end; };
    outer.erase(std::unique(outer.begin(), outer.end(), holds), outer.end());
    return outer;
}

} // namespace

// A model that was trained here, and does not say on what, may be one that spells numbers.
bool Sentences::translates_numbers() const
{
    bool was_trained =
        translator.pretrained.family.empty() || asset_of(translator.model.get(), "training.recipe");
    return reading.generates || rules.letterless.value_or(was_trained);
}

// Leaves in `line` what is for the model to translate. A pretrained model has met unknown tokens
// and strange names, and copies them. One that was trained from nothing can do neither.
void Sentences::take_out(Sentence &sentence, Line &line, std::vector<Markup> markup) const
{
    bool copies = !translator.pretrained.family.empty();
    std::vector<Literal> stand_ins;
    if (copies && !markup.empty() && can_read_stand_ins(tokenizer))
        stand_ins = put_stand_ins(line, markup);
    // A vocabulary of whole words has no token for the word mark alone, and has met unknown ones.
    bool has_met_unknown = copies || tokenizer.find("\u2581") == tokenizer.unknown_id();
    std::vector<Span> unknown;
    if (rules.alphabet.empty() && (reading.carry == ATTN_TEXT_ON || !has_met_unknown))
        unknown = unknown_spans(lead.encode(line), tokenizer);
    Unreadable found = take_literals(line, find_unseen(line, unknown, rules), markup, rules);
    sentence.literals = joined(std::move(found.literals), stand_ins);
    sentence.lost = std::move(found.lost);
}

// What the model gets and cannot read is lost, unless it can be put back.
void Sentences::note_unknown(Sentence &sentence, const Line &line) const
{
    std::vector<bool> unseen = find_unseen(line, unknown_spans(sentence.tokens, tokenizer), rules);
    if (reading.carry == ATTN_TEXT_OFF) {
        append(sentence.lost, spans_of_runs(line, unseen));
        return;
    }
    Unreadable found = mark_literals(line, unseen, rules);
    for (Literal &literal : found.literals)
        literal.may_insert = literal.may_insert && !reading.generates;
    sentence.literals = joined(std::move(sentence.literals), found.literals);
    append(sentence.lost, found.lost);
    std::sort(sentence.lost.begin(), sentence.lost.end(),
              [](Span a, Span b) { return a.begin < b.begin; });
}

Sentence Sentences::read(const Line &written) const
{
    Sentence sentence;
    Line line = written;
    if (reading.lower == ATTN_TEXT_ON && is_in_capitals(line) &&
        restore_case(line, tokenizer, rules))
        sentence.flags |= ATTN_TEXT_LOWERED;
    bool carries =
        reading.carry == ATTN_TEXT_AUTO ? !reading.generates : reading.carry == ATTN_TEXT_ON;
    if (carries && !rules.alphabet.empty())
        line = translator.respeller.respell(line, sentence.respelt);
    if (carries)
        take_out(sentence, line, strange_markup(line, rules));
    else if (!reading.generates)
        for (const Markup &each : strange_markup(line, rules))
            sentence.watched.push_back({line[each.first].span.begin, line[each.end - 1].span.end});
    sentence.tokens = lead.encode(line);
    note_unknown(sentence, line);

    if (carries && !(sentence.literals.empty() && sentence.lost.empty()) &&
        !has_own_word(line, sentence, translates_numbers())) {
        bool is_whole = sentence.lost.empty();
        copy_whole(sentence, written);
        if (is_whole)
            restore_literals(sentence, text);
        return sentence;
    }
    restore_literals(sentence, text);
    // A tokenizer may make nothing of some characters.
    const std::vector<bool> &textual = sentence.tokens.textual;
    if (std::count(textual.begin(), textual.end(), true) == 0) {
        sentence.tokens = {};
        sentence.lost = {{written.front().span.begin, written.back().span.end}};
    }
    return sentence;
}

} // namespace attn
