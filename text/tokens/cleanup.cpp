#include "tokens/cleanup.h"

#include <algorithm>
#include <numeric>
#include <string>

namespace attn
{

// Each loses its spaces throughout the text, before the next is looked for.
constexpr std::string_view patterns[] = {" .",   " ?",  " !",  " ,",   " ' ",
                                         " n't", " 'm", " 's", " 've", " 're"};

// All that the patterns have before their last characters.
constexpr std::string_view unfinished = " 'nvr";

std::vector<int32_t> needless_spaces(std::string_view text, int32_t from)
{
    std::string rest(text.substr(std::min<size_t>(from, text.size())));
    std::vector<int32_t> places(rest.size());
    std::iota(places.begin(), places.end(), from);
    std::vector<int32_t> needless;
    for (std::string_view pattern : patterns) {
        size_t kept = 0;
        for (size_t at = 0, match_end = 0; at < rest.size(); at++) {
            if (at >= match_end && rest[at] == ' ' && !rest.compare(at, pattern.size(), pattern))
                match_end = at + pattern.size();
            if (at < match_end && rest[at] == ' ') {
                needless.push_back(places[at]);
            } else {
                rest[kept] = rest[at];
                places[kept++] = places[at];
            }
        }
        rest.resize(kept);
    }
    std::sort(needless.begin(), needless.end());
    return needless;
}

size_t settled_spaces(std::string_view text)
{
    return std::min(text.size(), text.find(' ', text.find_last_not_of(unfinished) + 1));
}

} // namespace attn
