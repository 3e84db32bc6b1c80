// One side's tokenizer: from text to the model's ids and back, with spans. Added tokens are cut
// out first, a segmenter cuts the rest into names, and the vocabulary numbers those.
#ifndef TEXT_TOKENS_TOKENIZER_H
#define TEXT_TOKENS_TOKENIZER_H

#include "tokens/added.h"
#include "tokens/segmenter.h"
#include "tokens/vocabulary.h"

namespace attn
{

struct Tokens {
    std::vector<int32_t> ids;
    std::vector<Span> spans;
    std::vector<bool> textual; // False for an end token, and those of a source prefix.

    size_t size() const
    {
        return ids.size();
    }
    void add(int32_t id, Span span, bool is_textual = true);
    void append(const Tokens &other, int32_t shift = 0);
};

// Tokens, and the text that their spans are in.
struct Spelling {
    std::string text;
    Tokens tokens;
};

class Tokenizer
{
  public:
    // Of a SentencePiece model, in its own ids. `file` names the bytes in messages. With `escapes`,
    // see escapes.h.
    Tokenizer(std::string_view bytes, const std::string &file, bool escapes = false);

    // Transformers drops a space before an added token, and puts one after it. With `keeps_spaces`
    // the tokens tell where the spaces were, so that the text comes back as it was.
    Tokenizer(Vocabulary vocabulary, Segmenter given, std::vector<AddedToken> tokens,
              bool keeps_spaces);

    int32_t size() const
    {
        return pieces.size();
    }
    const std::string &name(int32_t id) const
    {
        return pieces[id].name;
    }
    const Vocabulary &vocabulary() const
    {
        return pieces;
    }
    const std::vector<AddedToken> &added_tokens() const
    {
        return added;
    }
    // -1 if there is none.
    int32_t unknown_id() const
    {
        return pieces.unknown_id();
    }
    // The most bytes in a known token. White space and a run of unknown characters can have more.
    size_t longest_token() const
    {
        return pieces.longest();
    }
    // Whether it knows every character, by its bytes.
    bool reads_bytes() const
    {
        return segmenter.reads_bytes || segmenter.falls_back;
    }
    // Whether the text of some tokens always starts with that of their first ones.
    bool spells_in_order() const
    {
        return !segmenter.denormalizer;
    }
    // The id of a piece of text, or else the unknown token's.
    int32_t find(const std::string &piece) const;

    // With `markers`, sentinels, </s> and other special tokens in the text are tokens. `missing`
    // gets the names that the vocabulary would need for no token to be unknown. This polls.
    Tokens encode(const Line &line, bool markers = false,
                  std::vector<std::string> *missing = nullptr) const;

    // Appends the tokens and their text. With `more_may_come`, that leaves out whatever later
    // tokens could change, such as the first bytes of a character. With `markers`, those are
    // written. An unknown token never is: it has an empty span at its place.
    void spell(Spelling &spelling, const int32_t *ids, size_t count, bool more_may_come,
               bool markers = false) const;

  private:
    class Encoder;
    class Speller;

    Vocabulary pieces;
    Segmenter segmenter;
    std::vector<AddedToken> added;
    AddedTokens in_raw_text, in_normalized_text;
    bool escapes = false;
    bool keeps_spaces = false;
};

} // namespace attn

#endif
