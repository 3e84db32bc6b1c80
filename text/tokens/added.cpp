#include "tokens/added.h"

#include <unicode/utf8.h>

#include "base/poll.h"

namespace attn
{

// A regular expression's \w.
static bool is_word_character(UChar32 code)
{
    return u_isUAlphabetic(code) || u_hasBinaryProperty(code, UCHAR_JOIN_CONTROL) ||
           U_GET_GC_MASK(code) & (U_GC_M_MASK | U_GC_ND_MASK | U_GC_PC_MASK);
}

static bool is_stripped(UChar32 code, const AddedToken &token)
{
    return u_isUWhiteSpace(code) || (token.strips_as_python && code >= 0x1c && code <= 0x1f);
}

static bool touches_word(const Line &line, size_t first, size_t end)
{
    return (first > 0 && is_word_character(line[first - 1].code)) ||
           (end < line.size() && is_word_character(line[end].code));
}

const AddedTokens::Entry *AddedTokens::token_at(std::string_view text, bool markers) const
{
    const Entry *longest = nullptr;
    lexicon.starts_of(text, [&](const Entry &entry) {
        if (markers || !entry.value.is_special)
            longest = &entry;
    });
    return longest;
}

std::vector<AddedTokens::Stretch> AddedTokens::split(const Line &line, bool markers) const
{
    const std::string text = lexicon.empty() ? "" : utf8_of(line);
    std::vector<Stretch> stretches;
    size_t done = 0;
    for (size_t index = 0, at = 0, turn = 0; at < text.size(); poll_at(turn++)) {
        const Entry *entry = token_at(std::string_view(text).substr(at), markers);
        size_t first = index;
        for (size_t end = at + (entry ? entry->name.size() : 1); at < end; index++)
            at += U8_LENGTH(line[index].code);
        if (!entry || index <= done ||
            (entry->value.is_single_word && touches_word(line, first, index)))
            continue;
        first = std::max(first, done);
        size_t end = index;
        while (entry->value.strips_left && first > done &&
               is_stripped(line[first - 1].code, entry->value))
            first--;
        while (entry->value.strips_right && end < line.size() &&
               is_stripped(line[end].code, entry->value))
            end++;
        if (first > done)
            stretches.push_back({done, first, -1});
        stretches.push_back({first, end, entry->value.id});
        done = end;
    }
    if (done < line.size())
        stretches.push_back({done, line.size(), -1});
    return stretches;
}

} // namespace attn
