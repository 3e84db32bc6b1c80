#include "tokens/bytes.h"

#include <array>

#include "base/poll.h"

namespace attn
{
namespace
{

constexpr int byte_count = 256;
using Alphabet = std::array<UChar32, byte_count>;
constexpr UChar32 no_letter = -1;

constexpr Alphabet latin_1()
{
    Alphabet alphabet = {};
    for (int byte = 0; byte < byte_count; byte++)
        alphabet[byte] = byte;
    return alphabet;
}

// Latin-1, but that the 68 bytes that it does not print become U+0100 and those after it.
constexpr Alphabet printable()
{
    Alphabet alphabet = latin_1();
    UChar32 next = byte_count;
    for (UChar32 &code : alphabet)
        if (code <= ' ' || (code >= 0x7f && code <= 0xa0) || code == 0xad)
            code = next++;
    return alphabet;
}

constexpr Alphabet plain_alphabet = latin_1();
constexpr Alphabet printable_alphabet = printable();

// The last byte has the character's span.
void append_bytes(Line &line, Character character, const Alphabet &alphabet)
{
    std::string bytes;
    append_utf8(bytes, character.code);
    size_t first = line.size();
    for (unsigned char byte : bytes)
        if (alphabet[byte] != no_letter)
            line.push_back({alphabet[byte], {character.span.begin, character.span.begin}});
    if (line.size() > first)
        line.back().span = character.span;
}

enum class Sort : uint8_t {
    letter,
    number,
    space,
    other
};

Sort sort_of(UChar32 code)
{
    if (u_isUWhiteSpace(code))
        return Sort::space;
    uint32_t category = U_GET_GC_MASK(code);
    if (category & U_GC_L_MASK)
        return Sort::letter;
    return category & U_GC_N_MASK ? Sort::number : Sort::other;
}

size_t contraction_size(const Line &line, size_t at)
{
    if (line[at].code != '\'')
        return 0;
    auto same = [](char letter, const Character &each) { return letter == each.code; };
    for (std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"})
        if (at + ending.size() <= line.size() &&
            std::equal(ending.begin(), ending.end(), &line[at], same))
            return ending.size();
    return 0;
}

// GPT-2's pattern: 's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
size_t word_end(const Line &line, size_t at)
{
    if (size_t size = contraction_size(line, at))
        return at + size;
    size_t end = at + (line[at].code == ' ' && at + 1 < line.size());
    Sort sort = sort_of(line[end].code);
    for (; end < line.size() && sort_of(line[end].code) == sort; end++)
        poll_at(end);
    bool leaves_last = sort == Sort::space && end < line.size() && end > at + 1;
    return end - leaves_last;
}

class ByteLevel : public PreTokenizer
{
  public:
    ByteLevel(bool adds_first_space, const ByteSet &dropped) : adds_first_space(adds_first_space)
    {
        for (int byte = 0; byte < byte_count; byte++)
            alphabet[byte] = dropped[byte] ? no_letter : printable_alphabet[byte];
    }

    Chunks split(const Line &given, Opening opening) const override
    {
        Line line = given;
        int32_t begin = line[0].span.begin;
        if (adds_first_space && opening != Opening::joined && line[0].code != ' ')
            line.insert(line.begin(), {' ', {begin, begin}});
        Chunks chunks;
        for (size_t at = 0; at < line.size(); chunks.close())
            for (size_t end = word_end(line, at); at < end; poll_at(at++))
                append_bytes(chunks.line, line[at], alphabet);
        return chunks;
    }

  private:
    bool adds_first_space;
    Alphabet alphabet = {};
};

class EachByte : public PreTokenizer
{
  public:
    Chunks split(const Line &line, Opening /*opening*/) const override
    {
        Chunks chunks;
        for (size_t at = 0; at < line.size(); poll_at(at++))
            append_bytes(chunks.line, line[at], plain_alphabet);
        chunks.close();
        return chunks;
    }
};

Segmenter segmenter_of_bytes(BadBytes bad_bytes)
{
    Segmenter made;
    made.fuses_unknown = made.strips_first_space = false;
    made.reads_bytes = true;
    made.bad_bytes = bad_bytes;
    return made;
}

} // namespace

ByteSet lacked_bytes(const Vocabulary &vocabulary)
{
    ByteSet lacked;
    for (int byte = 0; byte < byte_count; byte++) {
        std::string name;
        append_utf8(name, printable_alphabet[byte]);
        lacked[byte] = vocabulary.find(name) < 0;
    }
    return lacked;
}

Segmenter byte_level_segmenter(std::unique_ptr<Merges> merges, bool adds_first_space,
                               const ByteSet &dropped)
{
    Segmenter made = segmenter_of_bytes(BadBytes::replaced);
    made.pre_tokenizer = std::make_unique<ByteLevel>(adds_first_space, dropped);
    made.subwords = std::move(merges);
    made.strips_first_space = adds_first_space;
    return made;
}

// A name that has other characters stands for itself.
Piece byte_level_piece(std::string_view name)
{
    Piece piece = {std::string(name), "", Piece::Kind::bytes};
    for (const Character &each : characters_of(name)) {
        const auto *found = &printable_alphabet[each.code % byte_count];
        if (*found != each.code)
            found = std::find(printable_alphabet.begin(), printable_alphabet.end(), each.code);
        if (found == printable_alphabet.end())
            return {piece.name, piece.name, Piece::Kind::text};
        piece.surface += static_cast<char>(found - printable_alphabet.begin());
    }
    return piece;
}

Segmenter byte_segmenter()
{
    auto bytes = std::make_unique<Merges>();
    for (int byte = 0; byte < byte_count; byte++)
        bytes->add_character(byte_piece(byte).name);
    Segmenter made = segmenter_of_bytes(BadBytes::dropped);
    made.pre_tokenizer = std::make_unique<EachByte>();
    made.subwords = std::move(bytes);
    return made;
}

Piece byte_piece(unsigned char byte)
{
    Piece piece = {"", {static_cast<char>(byte)}, Piece::Kind::bytes};
    append_utf8(piece.name, plain_alphabet[byte]);
    return piece;
}

} // namespace attn
