// A model's tokens: their names, and what each adds to a text.
#ifndef TEXT_TOKENS_VOCABULARY_H
#define TEXT_TOKENS_VOCABULARY_H

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace attn
{

struct Piece {
    enum class Kind : uint8_t {
        text,
        bytes,   // Which need not be whole characters.
        unknown, // Never written.
        marker,  // A sentinel or the like, which is written on request.
        control  // Padding, a start, an end, a language or a spare row. Never written.
    };

    std::string name;
    std::string surface; // What it adds to a text.
    Kind kind = Kind::control;

    bool is_special() const
    {
        return kind != Kind::text && kind != Kind::bytes;
    }
};

// With a space for each word mark.
Piece text_piece(std::string_view name, Piece::Kind kind = Piece::Kind::text);

// The name of a byte that stands in for an unknown character, such as <0x0A>, and back, or -1.
std::string byte_name(unsigned char byte);
int byte_named(std::string_view name);

class Vocabulary
{
  public:
    // Replaces what the id was. Of two ids with one name, the later is found.
    void set(int32_t id, Piece piece);

    // Changes what an id is called and writes, but not the name that it is found by.
    void respell(int32_t id, Piece piece);

    // Gives each id up to `size` that has no name a control token.
    void fill(int32_t size);

    // -1 if there is none.
    int32_t find(const std::string &name) const;

    int32_t size() const
    {
        return static_cast<int32_t>(pieces.size());
    }
    const Piece &operator[](int32_t id) const
    {
        return pieces[id];
    }
    int32_t unknown_id() const
    {
        return unknown;
    }
    // Where the ids that only fill() named begin.
    int32_t first_spare() const
    {
        return named;
    }
    // The most bytes in a name.
    size_t longest() const
    {
        return longest_name;
    }

  private:
    std::vector<Piece> pieces;
    std::unordered_map<std::string, int32_t> ids;
    int32_t unknown = -1;
    int32_t named = 0;
    size_t longest_name = 1;
};

} // namespace attn

#endif
