#include "rules/respelling.h"

#include <algorithm>

#include "base/poll.h"

namespace attn
{

// Not a superscript, a fraction or a circled number: 10^6 is not 106.
static bool is_only_typography(UChar32 code)
{
    switch (u_getIntPropertyValue(code, UCHAR_DECOMPOSITION_TYPE)) {
    case U_DT_COMPAT:
        return u_charType(code) != U_OTHER_NUMBER && u_charType(code) != U_LETTER_NUMBER;
    case U_DT_WIDE:
    case U_DT_NARROW:
    case U_DT_SMALL:
    case U_DT_VERTICAL:
    case U_DT_INITIAL:
    case U_DT_MEDIAL:
    case U_DT_FINAL:
    case U_DT_ISOLATED:
        return true;
    default:
        return false;
    }
}

Respeller::Respeller(const Rules &rules)
    : rules(rules),
      has_capitals(std::any_of(rules.alphabet.begin(), rules.alphabet.end(), u_isupper)),
      has_small_letters(std::any_of(rules.alphabet.begin(), rules.alphabet.end(), u_islower))
{
    UErrorCode status = U_ZERO_ERROR;
    nfkc = unorm2_getNFKCInstance(&status);
    check_icu(status);
}

std::vector<std::u16string> Respeller::forms_of(UChar32 code) const
{
    constexpr UChar32 to_full_width = 0xfee0;
    constexpr std::u16string_view alike[] = {
        u"'\u2019\u2018\u02bc",
        u"\"\u201c\u201d\u201e\u00ab\u00bb",
        u"-\u2010\u2011\u2013\u2014\u2212",
    };
    std::vector<std::u16string> forms;
    for (std::u16string_view group : alike)
        if (std::count(group.begin(), group.end(), code))
            for (char16_t other : group)
                forms.push_back({other});
    if (code > ' ' && code < 0x7f)
        forms.push_back({static_cast<char16_t>(code + to_full_width)});
    if (has_capitals != has_small_letters) // The training text was all in one case.
        forms.push_back(utf16_of({{has_capitals ? u_toupper(code) : u_tolower(code), {}}}));
    if (is_only_typography(code)) {
        char16_t plain[32];
        std::u16string given = utf16_of({{code, {}}});
        UErrorCode status = U_ZERO_ERROR;
        int32_t size = unorm2_normalize(nfkc, given.data(), static_cast<int32_t>(given.size()),
                                        plain, std::size(plain), &status);
        check_icu(status);
        if (plain[0] != ' ') // An accent on its own becomes one on a space.
            forms.emplace_back(plain, size);
    }
    return forms;
}

// The first of a character's forms that is in the alphabet, or nothing.
Line Respeller::seen_form(const Character &character) const
{
    auto is_seen = [&](const Character &each) { return rules.has_seen(each.code); };
    for (const std::u16string &form : forms_of(character.code)) {
        Line other;
        append_instead(other, form, character.span);
        if (std::all_of(other.begin(), other.end(), is_seen))
            return other;
    }
    return {};
}

Line Respeller::respell(const Line &line, std::vector<Span> &respelt) const
{
    Line result;
    result.reserve(line.size());
    for (const Character &each : line) {
        poll_at(result.size());
        Line other = rules.has_seen(each.code) ? Line() : seen_form(each);
        if (other.empty()) {
            result.push_back(each);
            continue;
        }
        result.insert(result.end(), other.begin(), other.end());
        if (!respelt.empty() && respelt.back().end == each.span.begin)
            respelt.back().end = each.span.end;
        else
            respelt.push_back(each.span);
    }
    return result;
}

} // namespace attn
