#include "rules/cutter.h"

#include <algorithm>

#include <unicode/utf8.h>

#include "base/poll.h"

namespace attn
{

static bool is_letter(UChar32 code)
{
    return u_isalpha(code);
}

static bool is_fence(std::string_view line)
{
    return (line.substr(0, 3) == "```" || line.substr(0, 3) == "~~~") &&
           line.substr(0, 80).find(line[0], line.substr(0, 80).find_first_not_of(line[0])) ==
               std::string_view::npos;
}

Cutter::Cutter(const Splitter &splitter, const Rules &rules, std::string_view text, int32_t start,
               Cuts cuts)
    : splitter(splitter), rules(rules), text(text), cuts(cuts),
      rest(trimmed(text, {start, static_cast<int32_t>(text.size())})), last_end(rest.begin)
{
}

int32_t Cutter::line_end(int32_t at) const
{
    constexpr int32_t stride = 1 << 20;
    for (; at < rest.end; at += stride, poll()) {
        size_t found = Span{at, std::min(at + stride, rest.end)}.of(text).find('\n');
        if (found != std::string_view::npos)
            return at + static_cast<int32_t>(found);
    }
    return rest.end;
}

// The end of the block of code that opens at `at`. One that is not closed is its first line alone.
int32_t Cutter::fence_end(int32_t at) const
{
    int32_t first_end = line_end(at);
    for (int32_t end = first_end, turn = 0; end < rest.end; poll_at(turn++)) {
        int32_t begin = end + 1;
        end = line_end(begin);
        std::string_view line = trimmed(text, {begin, end}).of(text);
        if (is_fence(line) && line[0] == text[at])
            return end;
    }
    return first_end;
}

bool Cutter::lacks(Span line, bool (*is_wanted)(UChar32)) const
{
    for (int32_t at = line.begin, turn = 0; at < line.end; poll_at(turn++)) {
        UChar32 code = code_at(text, at);
        if (is_wanted(code))
            return false;
        at += U8_LENGTH(code);
    }
    return true;
}

// A paragraph ends before a block of code, and before a line with no word: a blank one, or a rule.
int32_t Cutter::paragraph_end() const
{
    int32_t end = line_end(rest.begin);
    for (size_t turn = 0; end < rest.end; poll_at(turn++)) {
        int32_t next_end = line_end(end + 1);
        Span line = trimmed(text, {end + 1, next_end});
        if (lacks(line, is_wordy) || is_fence(line.of(text)))
            break;
        end = next_end;
    }
    return end;
}

// A break depends on what stands around it, so windows overlap by a margin on either side.
void Cutter::read_window()
{
    constexpr int32_t margin = 2 * longest_markup;
    constexpr int32_t stride = 2 * margin;
    poll();
    int32_t back = std::max(unread.begin - margin - rest.begin, 0);
    Span window = start_of(text, {start_of(text, rest, back).end, unread.end}, stride + 2 * margin);
    int32_t sure = window.end == unread.end ? window.end : window.end - margin;
    Line line = characters_of(text, window);
    for (size_t at : splitter.breaks(line, rules)) {
        int32_t end = line[at].span.begin;
        bool ends_line = false;
        for (; at > 0 && is_space(line[at - 1].code); at--)
            ends_line = ends_line || line[at - 1].code == '\n';
        if (end > unread.begin && end <= sure && (ends_line || cuts == Cuts::sentences))
            ends.push_back(end);
    }
    unread.begin = sure;
    if (unread.empty())
        ends.push_back(unread.end);
}

int32_t Cutter::sentence_end()
{
    while (!ends.empty() && ends.front() <= rest.begin)
        ends.pop_front();
    if (unread.end <= rest.begin)
        unread = {rest.begin, paragraph_end()};
    unread.begin = std::max(unread.begin, rest.begin);
    while (ends.empty())
        read_window();
    return ends.front();
}

Part Cutter::next()
{
    Part part = {rest};
    bool starts_line = gap().of(text).find('\n') != std::string_view::npos || unread.end == 0;
    Span line = {rest.begin, starts_line ? line_end(rest.begin) : rest.begin};
    if (cuts != Cuts::none && is_fence(line.of(text)))
        part = {{rest.begin, fence_end(rest.begin)}, true};
    else if (cuts != Cuts::none)
        part.span.end = starts_line && lacks(line, is_letter) ? line.end : sentence_end();
    rest = trimmed(text, {part.span.end, rest.end});
    part.span = trimmed(text, part.span);
    last_end = part.span.end;
    return part;
}

} // namespace attn
