#include "tokens/vocabulary.h"

#include <algorithm>

#include "base/unicode.h"

namespace attn
{

constexpr std::string_view hex_digits = "0123456789ABCDEF";

Piece text_piece(std::string_view name, Piece::Kind kind)
{
    constexpr std::string_view mark = "\u2581";
    Piece piece = {std::string(name), "", kind};
    for (size_t at = name.find(mark); at != std::string_view::npos; at = name.find(mark)) {
        piece.surface.append(name.substr(0, at)) += ' ';
        name.remove_prefix(at + mark.size());
    }
    piece.surface += name;
    return piece;
}

std::string byte_name(unsigned char byte)
{
    return {'<', '0', 'x', hex_digits[byte >> 4], hex_digits[byte & 15], '>'};
}

int byte_named(std::string_view name)
{
    if (name.size() != sizeof "<0x00>" - 1)
        return -1;
    auto byte =
        static_cast<unsigned char>(hex_digits.find(name[3]) << 4 | hex_digits.find(name[4]));
    return name == byte_name(byte) ? byte : -1;
}

void Vocabulary::set(int32_t id, Piece piece)
{
    pieces.resize(std::max(size(), id + 1));
    if (!pieces[id].name.empty() && find(pieces[id].name) == id)
        ids.erase(pieces[id].name);
    if (piece.kind == Piece::Kind::unknown)
        unknown = id;
    else if (unknown == id)
        unknown = -1;
    ids[piece.name] = id;
    named = std::max(named, id + 1);
    longest_name = std::max(longest_name, piece.name.size());
    pieces[id] = std::move(piece);
}

void Vocabulary::respell(int32_t id, Piece piece)
{
    pieces[id] = std::move(piece);
}

void Vocabulary::fill(int32_t size)
{
    pieces.resize(size);
    for (int32_t id = 0; id < size; id++)
        if (pieces[id].name.empty())
            pieces[id] = {"<unused_" + std::to_string(id) + ">", "", Piece::Kind::control};
}

int32_t Vocabulary::find(const std::string &name) const
{
    auto found = ids.find(name);
    return found == ids.end() ? -1 : found->second;
}

} // namespace attn
