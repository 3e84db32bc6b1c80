// Unicode's sentence breaks, less those that would cut a sentence in two.
#include "rules/sentences.h"

#include <algorithm>

#include "base/room.h"

namespace attn
{
namespace
{

// One past the last letter or number.
size_t wordy_end(const Line &line)
{
    size_t end = line.size();
    while (end && !is_wordy(line[end - 1].code))
        end--;
    return end;
}

// What ICU is shown: a unit for each character. Markup passes for a word, and a closing tag for a
// bracket. ICU ends no sentence before a small letter, so a line that has no capitals is given
// some. Nor does it take a line break for a space, or a dash for the start of an item or a speech.
std::u16string disguised(const Line &line, const std::vector<Markup> &markup)
{
    std::u16string text;
    bool has_capitals = false;
    for (const Character &each : line) {
        UChar32 code = is_space(each.code) ? ' ' : each.code;
        if (u_charType(code) == U_DASH_PUNCTUATION && !text.empty() && text.back() == ' ')
            code = '*';
        if (code > 0xffff)
            code = is_wordy(code) ? 0x4e00 : '*';
        text += static_cast<char16_t>(code);
    }
    for (const Markup &each : markup)
        std::fill(&text[each.first], &text[each.end], each.depth < 0 ? u')' : u'\u4e00');
    for (char16_t unit : text)
        has_capitals = has_capitals || u_isupper(unit);
    for (char16_t &unit : text)
        unit = has_capitals ? unit : static_cast<char16_t>(u_toupper(unit));
    return text;
}

// "1." heads an item of a list. `first` is where the sentence began.
bool is_numbering(const Line &line, size_t first, size_t end)
{
    return std::none_of(&line[first], &line[end],
                        [](const Character &each) { return u_isalpha(each.code); });
}

bool is_break(const Line &line, std::u16string_view shown, size_t first, size_t at,
              const Abbreviations &abbreviations, const Rules &rules)
{
    UChar32 before = line[at - 1].code;
    bool at_tag = before == '>' || line[at].code == '<';
    if (before < 0x80 && !is_space(before) && !at_tag)
        return false;
    constexpr size_t most_marks = 64;
    size_t next = at;
    while (next + 1 < line.size() && !is_wordy(shown[next]) && next < at + most_marks)
        next++;
    if (!is_wordy(shown[next]) || u_islower(shown[next]))
        return false;
    Line word = stopped_word(line, at);
    return word.empty() ||
           !(is_numbering(line, first, at) || rules.abbreviations.count(utf8_of(word)) ||
             abbreviations.goes_on(line, word, next));
}

// Before and after each of HTML's blocks, which need no full stop.
std::vector<size_t> block_breaks(const Line &line, const std::vector<Markup> &markup)
{
    std::vector<size_t> found;
    for (const Markup &tag : markup) {
        size_t at = tag.depth < 0 ? tag.end : tag.first;
        while (tag.is_block && at < line.size() && is_space(line[at].code))
            at++;
        if (tag.is_block && at > 0 && at < line.size())
            found.push_back(at);
    }
    return found;
}

// Markdown's marks are markup only in pairs, so a pair stays in one piece.
void drop_within_markdown(std::vector<size_t> &breaks, const Line &line,
                          const std::vector<Markup> &markup)
{
    std::vector<bool> is_within(line.size());
    int depth = 0;
    size_t first = 0;
    for (const Markup &mark : markup) {
        UChar32 code = line[mark.first].code;
        bool is_element = code == '<' || (code == '[' && mark.end - mark.first > 1);
        if (!mark.depth || is_element)
            continue;
        first = depth ? first : mark.end;
        depth += mark.depth;
        for (; !depth && first < mark.end; first++)
            is_within[first] = true;
    }
    auto is_dropped = [&](size_t at) { return is_within[at]; };
    breaks.erase(std::remove_if(breaks.begin(), breaks.end(), is_dropped), breaks.end());
}

} // namespace

Splitter::Splitter()
{
    require_room(1 << 20); // ICU leaks if memory runs out while it opens its rules.
    UErrorCode status = U_ZERO_ERROR;
    original.reset(ubrk_open(UBRK_SENTENCE, "root", nullptr, 0, &status));
    check_icu(status);
}

std::vector<size_t> Splitter::breaks(const Line &line, const Rules &rules) const
{
    std::vector<Markup> markup = find_markup(line);
    std::vector<size_t> found = block_breaks(line, markup);
    std::u16string shown = disguised(line, markup);
    size_t end = wordy_end(line);
    UErrorCode status = U_ZERO_ERROR;
    Iterator iterator(ubrk_clone(original.get(), &status));
    check_icu(status);
    ubrk_setText(iterator.get(), shown.data(), static_cast<int32_t>(shown.size()), &status);
    check_icu(status);
    size_t first = 0;
    for (int32_t at = ubrk_next(iterator.get()); at != UBRK_DONE && static_cast<size_t>(at) < end;
         at = ubrk_next(iterator.get())) {
        if (is_break(line, shown, first, at, abbreviations, rules))
            found.push_back(at);
        first = at;
    }
    drop_within_markdown(found, line, markup);
    std::sort(found.begin(), found.end());
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
}

Line stopped_word(const Line &line, size_t end)
{
    while (end && is_space(line[end - 1].code))
        end--;
    if (!end || line[--end].code != '.')
        return {};
    size_t first = end;
    while (first && (is_wordy(line[first - 1].code) || is_attached(line[first - 1].code) ||
                     line[first - 1].code == '.' || is_apostrophe(line[first - 1].code)))
        first--;
    return part_of(line, first, end);
}

const char *separator(std::string_view before, std::string_view after)
{
    if (before.empty() || after.empty())
        return "";
    UChar32 last = code_before(before, static_cast<int32_t>(before.size()));
    UChar32 first = code_at(after, 0);
    // Thai and its neighbours space their sentences, though not their words.
    auto runs_on = [](UChar32 code) {
        return is_unspaced(code) &&
               u_getIntPropertyValue(code, UCHAR_LINE_BREAK) != U_LB_COMPLEX_CONTEXT;
    };
    bool runs_together = u_ispunct(last) && (runs_on(last) || runs_on(first));
    return runs_together || is_space(last) || is_space(first) ? "" : " ";
}

} // namespace attn
