// Choosing among a model's languages, and putting their tokens around a text.
#include <algorithm>
#include <numeric>
#include <tuple>

#include <unicode/uloc.h>

#include "base/failure.h"
#include "pretrained.h"

namespace attn
{
namespace
{

std::string lower_case(std::string_view text)
{
    std::string lower(text);
    for (char &letter : lower)
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    return lower;
}

// Levenshtein's.
size_t edit_distance(std::string_view a, std::string_view b)
{
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (size_t i = 0; i < a.size(); i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.size(); j++) {
            size_t best = std::min({diagonal + (a[i] != b[j]), row[j] + 1, row[j + 1] + 1});
            diagonal = row[j + 1];
            row[j + 1] = best;
        }
    }
    return row.back();
}

// Without its script or country, and in two letters if it has those: de for deu_Latn and de_DE.
std::string language_of(const std::string &code)
{
    std::string part = code.substr(0, code.find_first_of("_-"));
    char language[ULOC_LANG_CAPACITY] = {};
    UErrorCode status = U_ZERO_ERROR;
    uloc_getLanguage(part.c_str(), language, sizeof language - 1, &status);
    return U_SUCCESS(status) ? language : part;
}

// Less is nearer: the same language, then a code that starts alike, then few edits.
std::tuple<bool, bool, size_t> remoteness(const std::string &name, const std::string &code)
{
    std::string start = name.substr(0, 2);
    return {language_of(name) != language_of(code), code.rfind(start, 0) != 0,
            edit_distance(name, code)};
}

std::string codes_near(const std::vector<Language> &languages, std::string_view name)
{
    constexpr size_t most = 8;
    std::vector<std::pair<std::tuple<bool, bool, size_t>, std::string>> ranked;
    ranked.reserve(languages.size());
    for (const Language &each : languages)
        ranked.emplace_back(remoteness(lower_case(name), lower_case(each.code)), each.code);
    if (!name.empty())
        std::sort(ranked.begin(), ranked.end());
    std::string list;
    for (size_t i = 0; i < std::min(most, ranked.size()); i++)
        list.append(i ? ", " : "").append(ranked[i].second);
    if (ranked.size() <= most)
        return "it has " + list;
    return (name.empty() ? "it has " + list + " and others" : "the nearest are " + list) +
           ", and 'attn info' lists all " + std::to_string(ranked.size());
}

} // namespace

const Language *Pretrained::find_language(int32_t side, std::string_view name) const
{
    for (const Language &each : languages[side])
        if (each.code == name || each.tag == name)
            return &each;
    return nullptr;
}

const Language &Pretrained::language(int32_t side, std::string_view name) const
{
    constexpr size_t longest = 40;
    if (const Language *found = find_language(side, name))
        return *found;
    const std::string which = side == ATTN_TEXT_SOURCE ? "source" : "target";
    const std::string shown = utf8_of(characters_of(name.substr(0, longest)));
    if (languages[side].empty())
        throw Failure(ATTN_INVALID_ARGUMENT, "the model takes no " + which + " language, so " +
                                                 shown + " is not among its languages");
    // A mistyped tag is compared by what is between its brackets.
    size_t first = std::min(shown.find_first_not_of("<>_2"), shown.size());
    std::string code = shown.substr(first, shown.find_last_not_of("<>_") + 1 - first);
    std::string cause = name.empty() ? "the model needs a " + which + " language"
                                     : shown + " is not among the model's " + which + " languages";
    throw Failure(ATTN_INVALID_ARGUMENT, cause + "; " + codes_near(languages[side], code));
}

Frame Pretrained::frame(int32_t side, LanguagePair chosen) const
{
    if (!chosen[ATTN_TEXT_SOURCE] && !usual_source.empty())
        chosen[ATTN_TEXT_SOURCE] = find_language(ATTN_TEXT_SOURCE, usual_source);
    auto filled = [&](const std::vector<int32_t> &slots) {
        std::vector<int32_t> ids;
        for (int32_t slot : slots) {
            if (slot >= 0)
                ids.push_back(slot);
            else if (const Language *language = chosen[slot == target_language_slot])
                ids.insert(ids.end(), language->ids.begin(), language->ids.end());
        }
        return ids;
    };
    return {filled(templates[side].before), filled(templates[side].after)};
}

} // namespace attn
