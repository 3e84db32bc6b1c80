// One side's SentencePiece model, in the model's ids and with spans.
//
// Spans are worked out here: SentencePiece's own interface for them is gone in 0.2.3.
#ifndef TEXT_TOKENS_TOKENIZER_H
#define TEXT_TOKENS_TOKENIZER_H

#include <memory>
#include <unordered_map>

#include "base/unicode.h"

namespace sentencepiece
{
class SentencePieceProcessor;
}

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

// Fails, naming the file, if these are not its contents but a pointer to them.
void refuse_lfs_pointer(std::string_view bytes, const std::string &file);

class Tokenizer
{
  public:
    // `file` names the bytes in messages. With `escapes`, see escapes.h.
    Tokenizer(std::string_view bytes, const std::string &file, bool escapes = false);
    ~Tokenizer();

    // Takes the ids from a list of names, in place of SentencePiece's own. Some may be empty.
    void renumber(const std::vector<std::string> &names);

    // Names an id. Unless it is special, it stands for its name wherever a text has that.
    void add_token(int32_t id, const std::string &name, bool special);

    // Gives the ids up to `size` that have no name a special token each.
    void fill(int32_t size);

    int32_t size() const
    {
        return static_cast<int32_t>(pieces.size());
    }
    const std::string &name(int32_t id) const
    {
        return pieces[id].name;
    }
    int32_t unknown_id() const
    {
        return unknown;
    }
    // Whether the text of some tokens always starts with that of their first ones.
    bool spells_in_order() const
    {
        return !denormalizes;
    }
    // The id of a piece of text, or else the unknown token's.
    int32_t find(const std::string &piece) const;

    Tokens encode(const Line &line) const;

    // Appends the tokens and their text. With `more_may_come`, that leaves out whatever later
    // tokens could change, such as the first bytes of a character.
    void spell(Spelling &spelling, const int32_t *ids, size_t count, bool more_may_come) const;

  private:
    enum class Kind : uint8_t {
        text,
        byte,
        unknown,
        special
    };
    struct Piece {
        std::string name;
        std::string surface; // What it adds to a text.
        Kind kind = Kind::special;
    };

    Piece text_piece(std::string_view name) const;
    Piece piece_of(int id) const;
    std::string decode(const std::vector<int> &ids) const;
    std::vector<std::string> split(const Line &line) const;
    Line joined(const std::vector<std::string> &names, std::vector<size_t> *ends) const;
    void locate(Line &seen, const Line &line) const;
    void encode_plain(const Line &line, Tokens &tokens) const;
    size_t spell_bytes(Spelling &spelling, const int32_t *ids, size_t count,
                       bool more_may_come) const;

    std::unique_ptr<sentencepiece::SentencePieceProcessor> processor;
    std::vector<Piece> pieces;
    std::unordered_map<std::string, int32_t> numbers; // Empty unless renumbered.
    std::vector<std::pair<Line, int32_t>> added;      // The longest first.
    int32_t unknown = 0;
    bool escapes;
    bool denormalizes = false;
    bool strips_first_space = true;
};

} // namespace attn

#endif
