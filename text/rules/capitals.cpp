#include "rules/capitals.h"

#include <algorithm>
#include <tuple>

#include "base/poll.h"

namespace attn
{
namespace
{

std::vector<bool> find_prose(const Line &line)
{
    std::vector<bool> is_prose(line.size(), true);
    for (const Markup &markup : find_markup(line))
        for (size_t i = markup.first; i < markup.end; i++)
            is_prose[i] = false;
    return is_prose;
}

// Character by character, so that the spans stay and the locale has no say.
Line lowered(Line word, size_t capitals)
{
    constexpr UChar32 sigma = 0x3c3;
    constexpr UChar32 final_sigma = 0x3c2;
    for (size_t i = capitals; i < word.size(); i++)
        word[i].code = u_tolower(word[i].code);
    if (word.size() > std::max<size_t>(capitals, 1) && word.back().code == sigma)
        word.back().code = final_sigma;
    return word;
}

// The less, the more familiar: a commoner word has fewer tokens, or tokens with lower ids.
auto strangeness(const Line &word, const Tokenizer &tokenizer, const Rules &rules)
{
    int unknown = 0;
    int64_t ids = 0;
    Tokens tokens = tokenizer.encode(word);
    for (int32_t id : tokens.ids) {
        unknown += id == tokenizer.unknown_id();
        ids += id;
    }
    for (const Character &each : word)
        unknown += !rules.alphabet.empty() && !rules.has_seen(each.code);
    return std::make_tuple(unknown, tokens.size(), ids);
}

Line best_case(const Line &word, bool starts_sentence, bool continues_word,
               const Tokenizer &tokenizer, const Rules &rules)
{
    Line small = lowered(word, 0);
    Line titled = lowered(word, 1);
    if (continues_word)
        return small;
    auto of_small = strangeness(small, tokenizer, rules);
    auto of_titled = strangeness(titled, tokenizer, rules);
    auto of_capitals = strangeness(word, tokenizer, rules);
    bool is_titled =
        starts_sentence ? std::get<0>(of_titled) <= std::get<0>(of_small) : of_titled < of_small;
    if (of_capitals < std::min(of_small, of_titled) && word.size() > 1 &&
        std::get<1>(of_capitals) < word.size())
        return word;
    return is_titled ? titled : small;
}

} // namespace

bool is_in_capitals(const Line &line)
{
    auto is_capital = [](const Character &each) { return u_isupper(each.code); };
    if (std::count_if(line.begin(), line.end(), is_capital) < 2)
        return false;
    std::vector<bool> is_prose = find_prose(line);
    size_t capitals = 0;
    size_t letters = 0;
    for (size_t i = 0; i < line.size(); i++) {
        capitals += is_prose[i] && u_isupper(line[i].code);
        letters += is_prose[i] && u_isalpha(line[i].code);
    }
    return capitals >= 2 && 5 * capitals >= 4 * letters;
}

bool restore_case(Line &line, const Tokenizer &tokenizer, const Rules &rules)
{
    std::vector<bool> is_prose = find_prose(line);
    auto is_letter = [&](size_t i) {
        return i < line.size() && is_prose[i] &&
               (u_isalpha(line[i].code) || is_attached(line[i].code));
    };
    bool changed = false;
    bool starts_sentence = true;
    for (size_t first = 0, end = 0; first < line.size(); first = std::max(end, first + 1)) {
        UChar32 code = line[first].code;
        if (!is_letter(first)) {
            if (is_prose[first] && (u_isdigit(code) || u_hasBinaryProperty(code, UCHAR_S_TERM)))
                starts_sentence = !u_isdigit(code);
            continue;
        }
        poll();
        for (end = first; is_letter(end);)
            end++;
        // The S of "MAN'S", or the RD of "3RD".
        UChar32 before = first ? line[first - 1].code : ' ';
        bool continues_word =
            u_isdigit(before) || (is_apostrophe(before) && first > 1 && is_letter(first - 2));
        Line word =
            best_case(part_of(line, first, end), starts_sentence, continues_word, tokenizer, rules);
        for (size_t i = first; i < end; i++) {
            changed = changed || line[i].code != word[i - first].code;
            line[i] = word[i - first];
        }
        starts_sentence = false;
    }
    return changed;
}

} // namespace attn
