// Cuts text into the names of tokens, in two stages that each family pairs in its own way: a
// pre-tokenizer rewrites the text and parts it into chunks, and subwords cut each chunk.
#ifndef TEXT_TOKENS_SEGMENTER_H
#define TEXT_TOKENS_SEGMENTER_H

#include <memory>

#include "base/unicode.h"

namespace attn
{

// What comes before some text, which decides whether it starts with a word mark.
enum class Opening : uint8_t {
    text,   // Nothing.
    token,  // An added token. Transformers mostly starts a word after one, space or no space.
    joined, // An added token, and no space.
    spaced  // An added token, and a space.
};

// Text as the names of tokens spell it, and where its chunks end. No token spans two.
struct Chunks {
    Line line;
    std::vector<size_t> ends;

    // Ends a chunk here, unless it would be empty.
    void close()
    {
        if (line.size() > (ends.empty() ? 0 : ends.back()))
            ends.push_back(line.size());
    }
};

class PreTokenizer
{
  public:
    virtual ~PreTokenizer() = default;

    // The form in which "normalized" added tokens are looked for.
    virtual Line normalize(Line line) const
    {
        return line;
    }

    // Of what normalize() gave, or a part of it that is not empty.
    virtual Chunks split(const Line &line, Opening opening) const = 0;
};

// The end of a token, in the bytes of its chunk.
struct Cut {
    size_t end;
    bool is_unknown;
};

// Pieces such as 0 00 and 00 0 tie but for rounding, so the precision of their scores' sums
// decides.
enum class Sums : uint8_t {
    doubles,       // The tokenizers library's.
    floats,        // SentencePiece's.
    stored_floats, // Its earlier releases', which compared a sum before they rounded it.
};

class Subwords
{
  public:
    virtual ~Subwords() = default;

    // Special tokens are among the pieces only with `markers`.
    virtual std::vector<Cut> cut(std::string_view chunk, bool markers) const = 0;
};

// What becomes of bytes that spell no character.
enum class BadBytes : uint8_t {
    each_replaced,
    replaced, // One U+FFFD for what could have begun a character.
    dropped
};

struct Segmenter {
    std::unique_ptr<const PreTokenizer> pre_tokenizer;
    std::unique_ptr<const Subwords> subwords;
    std::unique_ptr<const PreTokenizer> denormalizer; // Rewrites spelt text. Mostly null.
    bool fuses_unknown = true;                        // A run of unknown characters is one token.
    bool falls_back = false;                          // An unknown character becomes its bytes.
    bool reads_bytes = false;                         // Every character does.
    bool strips_first_space = true;                   // In spelling.
    bool strips_again = true; // And the next token's, while the text is empty.
    BadBytes bad_bytes = BadBytes::each_replaced;
};

} // namespace attn

#endif
