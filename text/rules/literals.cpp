#include "rules/literals.h"

#include <algorithm>

#include "base/poll.h"

namespace attn
{
namespace
{

constexpr UChar32 joiner = 0x200d;

// Characters of the line.
struct Run {
    size_t first, end;
    bool is_lost = false;
    bool is_tag = false, is_positional = false;
    int depth = 0;
    bool is_field = false;
    char sign = 0;
};

// A space beyond either end.
UChar32 code_of(const Line &line, size_t at)
{
    return at < line.size() ? line[at].code : ' ';
}

Span span_of(const Line &line, const Run &run)
{
    return {line[run.first].span.begin, line[run.end - 1].span.end};
}

template <typename Test> bool all_of(const Line &line, size_t first, size_t end, Test test)
{
    return std::all_of(line.data() + first, line.data() + end,
                       [&](const Character &each) { return test(each.code); });
}

// Part of a word that spaces set apart.
bool is_in_word(UChar32 code)
{
    return is_wordy(code) && !is_unspaced(code);
}

std::vector<Run> runs_of(const std::vector<bool> &marked)
{
    std::vector<Run> runs;
    for (size_t i = 0; i < marked.size(); i++) {
        if (marked[i] && !runs.empty() && runs.back().end == i)
            runs.back().end++;
        else if (marked[i])
            runs.push_back({i, i + 1});
    }
    return runs;
}

// The translation's readers have no use for a rare letter of the source's own script, unless that
// is theirs too.
bool is_alien(UChar32 code, const Rules &rules)
{
    UScriptCode script = script_of(code);
    return rules.scripts[0].count(script) && !rules.scripts[1].count(script);
}

// Whether the characters on either side of `at` must stay together.
bool holds_together(const Line &line, size_t at)
{
    UChar32 before = code_of(line, at - 1);
    UChar32 after = code_of(line, at);
    if (is_space(before) || is_space(after))
        return false;
    bool is_accent = is_attached(before) && !u_hasBinaryProperty(before, UCHAR_EMOJI_COMPONENT);
    return is_attached(after) || before == joiner ||
           ((is_in_word(before) || is_accent) && is_in_word(after));
}

// The unseen characters of one word or cluster: all of it is carried, or they alone are lost.
void add_word(std::vector<Run> &runs, const Line &line, const std::vector<bool> &unseen, Run word,
              const Rules &rules)
{
    bool is_carried = false;
    for (size_t i = word.first; i < word.end; i++)
        is_carried = is_carried ||
                     (unseen[i] && !is_invisible(line[i].code) && !is_alien(line[i].code, rules));
    if (is_carried)
        runs.push_back(word);
    for (size_t i = word.first; i < word.end && !is_carried; i++)
        if (unseen[i])
            runs.push_back({i, i + 1, true});
}

std::vector<Run> find_runs(const Line &line, const std::vector<bool> &unseen,
                           const std::vector<Markup> &markup, const Rules &rules)
{
    std::vector<Run> runs;
    auto next = markup.begin();
    for (size_t first = 0, end = 0; first < line.size(); first = end) {
        poll_at(first);
        size_t limit = next == markup.end() ? line.size() : next->first;
        if (first == limit) {
            end = next->end;
            runs.push_back({first, end, false, next->kind == markup_tag, next->is_positional,
                            next->depth, next->kind == markup_placeholder, next->sign});
            ++next;
            continue;
        }
        for (end = first + 1; end < limit && holds_together(line, end);)
            end++;
        add_word(runs, line, unseen, {first, end}, rules);
    }
    return runs;
}

// A phrase in another script moves as one, with its punctuation. A tag stays with its own words.
bool are_one(const Line &line, const Run &left, const Run &right)
{
    if (left.is_lost || right.is_lost)
        return left.is_lost && right.is_lost && left.end == right.first;
    if (left.depth < 0 ? right.depth >= 0 : right.depth > 0 && left.end < right.first)
        return false;
    bool have_joint = right.first == left.end + 1 && !is_wordy(line[left.end].code) &&
                      left.is_field && right.is_field; // As in "%H:%M".
    if (have_joint)
        return true;
    bool are_words = u_isalpha(line[left.end - 1].code) && u_isalpha(line[right.first].code);
    return all_of(line, left.end, right.first,
                  [&](UChar32 code) { return are_words ? !is_wordy(code) : is_space(code); });
}

bool is_quote(UChar32 code)
{
    return u_hasBinaryProperty(code, UCHAR_QUOTATION_MARK);
}

// Brackets and quotation marks would be left empty.
void take_enclosure(const Line &line, Run &run, size_t least, size_t most)
{
    for (; run.first > least && run.end < most; run.first--, run.end++) {
        UChar32 open = line[run.first - 1].code;
        UChar32 close = line[run.end].code;
        bool are_brackets =
            u_charType(open) == U_START_PUNCTUATION && u_charType(close) == U_END_PUNCTUATION;
        if (!are_brackets && !(is_quote(open) && is_quote(close)))
            break;
    }
}

std::vector<Run> merged(const Line &line, const std::vector<Run> &runs)
{
    std::vector<Run> result;
    for (const Run &run : runs) {
        if (result.empty() || !are_one(line, result.back(), run)) {
            result.push_back(run);
            continue;
        }
        result.back().end = run.end;
        result.back().is_tag = result.back().is_tag || run.is_tag;
        result.back().is_positional = result.back().is_positional || run.is_positional;
        result.back().depth += run.depth;
    }
    for (size_t i = 0; i < result.size(); i++)
        if (!result[i].is_lost && !result[i].depth)
            take_enclosure(line, result[i], i ? result[i - 1].end : 0,
                           i + 1 < result.size() ? result[i + 1].first : line.size());
    return result;
}

Literal literal_of(const Line &line, const Run &run)
{
    Literal literal = literal_at(line, run.first, run.end, run.depth);
    literal.is_tag = run.is_tag;
    literal.is_positional = run.is_positional;
    literal.is_space = run.sign == ' ' && !literal.space_before && !literal.space_after;
    return literal;
}

// Leaves the spaces as if the runs had never been written.
Line without(const Line &line, const std::vector<Run> &runs)
{
    Line rest;
    size_t at = 0;
    for (const Run &run : runs) {
        rest.insert(rest.end(), line.data() + at, line.data() + run.first);
        at = run.end;
        UChar32 before = code_of(rest, rest.size() - 1);
        UChar32 after = code_of(line, at);
        int32_t end = line[at - 1].span.end;
        bool closes = is_space(after) || u_hasBinaryProperty(after, UCHAR_TERMINAL_PUNCTUATION);
        if (!rest.empty() && is_space(before) && closes)
            rest.pop_back();
        else if (!run.is_lost && is_in_word(after) &&
                 (is_in_word(before) || u_hasBinaryProperty(before, UCHAR_TERMINAL_PUNCTUATION)))
            rest.push_back({' ', {end, end}});
    }
    rest.insert(rest.end(), line.data() + at, line.data() + line.size());
    return rest;
}

} // namespace

Literal literal_at(const Line &line, size_t first, size_t end, int depth)
{
    UChar32 before = code_of(line, first - 1);
    UChar32 after = code_of(line, end);
    Literal literal = {span_of(line, {first, end}), utf8_of(part_of(line, first, end))};
    literal.space_before = is_space(before);
    literal.space_after = is_space(after);
    literal.depth = depth;
    bool is_word = is_wordy(line[first].code);
    if (depth ? depth < 0 && !literal.space_before : is_in_word(before) && !is_word)
        literal.bond = Literal::Bond::left;
    else if (depth ? depth > 0 && !literal.space_after : is_in_word(after))
        literal.bond = Literal::Bond::right;
    return literal;
}

Unreadable take_literals(Line &line, const std::vector<bool> &unseen,
                         const std::vector<Markup> &markup, const Rules &rules)
{
    std::vector<Run> runs = merged(line, find_runs(line, unseen, markup, rules));
    Unreadable found;
    for (const Run &run : runs) {
        if (run.is_lost)
            found.lost.push_back(span_of(line, run));
        else
            found.literals.push_back(literal_of(line, run));
    }
    line = without(line, runs);
    return found;
}

Unreadable mark_literals(const Line &line, const std::vector<bool> &unseen, const Rules &rules)
{
    Unreadable found;
    for (const Run &run : runs_of(unseen)) {
        auto is_useless = [&](UChar32 code) { return is_invisible(code) || is_alien(code, rules); };
        if (all_of(line, run.first, run.end, is_useless)) {
            found.lost.push_back(span_of(line, run));
            continue;
        }
        found.literals.push_back(literal_of(line, run));
        found.literals.back().is_unknown = true;
        found.literals.back().may_insert =
            !holds_together(line, run.first) && !holds_together(line, run.end);
    }
    return found;
}

std::vector<Span> spans_of_runs(const Line &line, const std::vector<bool> &unseen)
{
    std::vector<Span> spans;
    for (const Run &run : runs_of(unseen))
        spans.push_back(span_of(line, run));
    return spans;
}

} // namespace attn
