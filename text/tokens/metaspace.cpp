#include "tokens/metaspace.h"

#include <algorithm>

#include <unicode/utf8.h>

#include "base/poll.h"

namespace attn
{
namespace
{

int32_t break_kind(UChar32 code)
{
    bool is_plain = code >= ' ' && code < 0x7f;
    return is_plain ? U_GCB_OTHER : u_getIntPropertyValue(code, UCHAR_GRAPHEME_CLUSTER_BREAK);
}

// Whether two characters are in one grapheme. Unicode's rules for Hangul, flags and emoji are left
// out: they only make graphemes that are too long to matter here.
bool stay_together(UChar32 left, UChar32 right)
{
    auto stands_alone = [](int32_t kind) {
        return kind == U_GCB_CONTROL || kind == U_GCB_CR || kind == U_GCB_LF;
    };
    int32_t before = break_kind(left);
    int32_t after = break_kind(right);
    if (stands_alone(before) || stands_alone(after))
        return left == '\r' && right == '\n';
    return before == U_GCB_PREPEND || after == U_GCB_EXTEND || after == U_GCB_ZWJ ||
           after == U_GCB_SPACING_MARK;
}

// Appends what a rule makes of the characters from `first` to `end`, if one applies.
bool append_mapped(Line &result, const Character *first, const Character *end,
                   const Charsmap &charsmap)
{
    constexpr size_t too_long = 6;
    std::string text;
    for (const Character *each = first; each < end && text.size() < too_long; each++)
        append_utf8(text, each->code);
    Charsmap::Match match = text.size() < too_long ? charsmap.shortest(text) : Charsmap::Match();
    Span span = {first->span.begin, end[-1].span.end};
    for (size_t at = 0; at < match.replacement.size(); span.begin = span.end) {
        UChar32 code = 0;
        U8_NEXT_UNSAFE(match.replacement, at, code);
        result.push_back({code, span});
    }
    return match.size;
}

// A rule for the start of a short grapheme replaces all of it. Otherwise each character is mapped.
Line mapped(const Line &line, const Charsmap &charsmap)
{
    Line result;
    result.reserve(line.size());
    for (size_t first = 0, end = 1, turn = 0; first < line.size(); first = end++) {
        poll_at(turn++);
        while (end < line.size() && stay_together(line[end - 1].code, line[end].code))
            end++;
        if (end > first + 1 && append_mapped(result, &line[first], line.data() + end, charsmap))
            continue;
        for (const Character *each = &line[first]; each < line.data() + end; each++)
            if (!append_mapped(result, each, each + 1, charsmap))
                result.push_back(*each);
    }
    return result;
}

void fold(Line &line, UChar32 folded)
{
    size_t kept = 0;
    bool follows_space = false;
    for (Character each : line) {
        if (each.code == ' ' && follows_space)
            line[kept - 1].code = folded;
        else
            line[kept++] = each;
        follows_space = each.code == ' ';
    }
    line.resize(kept);
}

void replace(Line &line, UChar32 from, UChar32 to)
{
    for (Character &each : line)
        each.code = each.code == from ? to : each.code;
}

template <typename Test> void strip(Line &line, bool left, bool right, Test is_stripped)
{
    if (right)
        line.erase(std::find_if_not(line.rbegin(), line.rend(), is_stripped).base(), line.end());
    if (left)
        line.erase(line.begin(), std::find_if_not(line.begin(), line.end(), is_stripped));
}

bool is_white(const Character &each)
{
    return u_isUWhiteSpace(each.code);
}

} // namespace

Line Metaspace::normalize(Line line) const
{
    for (Rewrite rewrite : pipeline.rewrites) {
        switch (rewrite) {
        case Rewrite::charsmap:
            if (!charsmap.empty())
                line = mapped(line, charsmap);
            break;
        case Rewrite::strip_left:
        case Rewrite::strip_right:
            strip(line, rewrite == Rewrite::strip_left, rewrite == Rewrite::strip_right, is_white);
            break;
        case Rewrite::trim_spaces:
            strip(line, true, true, [](const Character &each) { return each.code == ' '; });
            break;
        case Rewrite::fold_spaces:
        case Rewrite::fold_to_mark:
            fold(line, rewrite == Rewrite::fold_spaces ? ' ' : word_mark);
            break;
        case Rewrite::mark_spaces:
            replace(line, ' ', word_mark);
            break;
        case Rewrite::double_first_mark:
            if (!line.empty() && line[0].code == word_mark)
                line.insert(line.begin(), {word_mark, {line[0].span.begin, line[0].span.begin}});
            break;
        case Rewrite::join_lines:
            replace(line, '\n', ' ');
            break;
        }
    }
    return line;
}

Chunks Metaspace::split(const Line &line, Opening opening) const
{
    bool always = pipeline.prefix == Pipeline::Prefix::always;
    bool wants_mark = opening == Opening::spaced || (opening == Opening::token && always) ||
                      (opening == Opening::text && pipeline.prefix != Pipeline::Prefix::never);
    const Character *gap = nullptr; // The white space that the wanted mark stands for.
    Chunks chunks;
    chunks.line.reserve(line.size() + 1);
    for (size_t at = 0; at < line.size(); poll_at(at++)) {
        Character each = line[at];
        if (pipeline.splits_at_white_space && is_white(each)) {
            chunks.close();
            gap = gap || chunks.line.empty() ? gap : &line[at];
            wants_mark = always;
            continue;
        }
        each.code = each.code == ' ' ? word_mark : each.code;
        if (each.code == word_mark && pipeline.splits_at_marks)
            chunks.close();
        if (each.code != word_mark && wants_mark)
            chunks.line.push_back(
                {word_mark, gap ? gap->span : Span{each.span.begin, each.span.begin}});
        chunks.line.push_back(each);
        wants_mark = false;
        gap = nullptr;
    }
    chunks.close();
    return chunks;
}

} // namespace attn
