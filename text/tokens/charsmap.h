// SentencePiece's table of normalizations, its "precompiled_charsmap": a double-array trie from
// UTF-8 to offsets among replacements, each of which ends in a zero byte.
#ifndef TEXT_TOKENS_CHARSMAP_H
#define TEXT_TOKENS_CHARSMAP_H

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace attn
{

class Charsmap
{
  public:
    // The first `size` bytes of a text become `replacement`. No rule applies if that is 0.
    struct Match {
        size_t size = 0;
        std::string_view replacement;
    };

    Charsmap() = default;

    // Fails, naming the file, if any path through the table would leave it. No bytes are no rules.
    Charsmap(std::string_view bytes, const std::string &file);

    bool empty() const
    {
        return units.empty();
    }
    Match shortest(std::string_view text) const;
    Match longest(std::string_view text) const;

  private:
    bool is_sound() const;
    Match match(std::string_view text, bool takes_first) const;

    std::vector<uint32_t> units;
    std::string replacements;
};

} // namespace attn

#endif
