// Added tokens, which are cut out of a text before the segmenter sees the rest.
#ifndef TEXT_TOKENS_ADDED_H
#define TEXT_TOKENS_ADDED_H

#include "base/unicode.h"
#include "tokens/lexicon.h"

namespace attn
{

// As Transformers describes one.
struct AddedToken {
    std::string name;
    int32_t id = -1;
    bool is_special = false;    // A token only where markers are; elsewhere it is text.
    bool is_normalized = false; // Looked for in the normalized text.
    bool strips_left = false, strips_right = false; // It takes the white space beside it.
    bool is_single_word = false;                    // It is not found inside a word.
    bool strips_as_python = false; // To which U+001C to U+001F are white space too.
    bool is_split = false;         // It is not looked for, but left to the segmenter.
};

class AddedTokens
{
  public:
    using Entry = Lexicon<AddedToken>::Entry;

    // Characters of a line, and the token that they are, or -1.
    struct Stretch {
        size_t first, end;
        int32_t id;
    };

    AddedTokens() = default;
    explicit AddedTokens(std::vector<Entry> entries) : lexicon(std::move(entries))
    {
    }

    // The leftmost token wins, and then the longest. No stretch is empty.
    std::vector<Stretch> split(const Line &line, bool markers) const;

  private:
    const Entry *token_at(std::string_view text, bool markers) const;

    Lexicon<AddedToken> lexicon;
};

} // namespace attn

#endif
