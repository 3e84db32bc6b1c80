// From tokens to text, as SentencePiece decodes them, but with spans and a part at a time.
#include <unicode/utf8.h>

#include "tokens/escapes.h"
#include "tokens/tokenizer.h"

namespace attn
{

static int32_t end_of(const Spelling &spelling)
{
    return static_cast<int32_t>(spelling.text.size());
}

// Spells the character that the first of some byte tokens starts, and returns how many it took.
size_t Tokenizer::spell_bytes(Spelling &spelling, const int32_t *ids, size_t count,
                              bool more_may_come) const
{
    char bytes[U8_MAX_LENGTH] = {};
    size_t size = 0;
    for (; size < count && size < sizeof bytes && pieces[ids[size]].kind == Kind::byte; size++)
        bytes[size] = pieces[ids[size]].surface[0];
    size_t taken = 0;
    UChar32 code = 0;
    U8_NEXT(bytes, taken, size, code);

    int32_t begin = end_of(spelling);
    bool is_unfinished = code < 0 && more_may_come && taken == count && U8_IS_LEAD(bytes[0]);
    if (code >= 0) {
        append_utf8(spelling.text, escapes ? unescaped(code) : code);
    } else if (!is_unfinished) {
        append_utf8(spelling.text, 0xfffd);
        taken = 1;
    }
    for (size_t i = 0; i < taken; i++)
        spelling.tokens.add(ids[i], {begin, i + 1 == taken ? end_of(spelling) : begin});
    return taken;
}

void Tokenizer::spell(Spelling &spelling, const int32_t *ids, size_t count,
                      bool more_may_come) const
{
    if (denormalizes) { // Its rules may span tokens, so the last one gets all the text.
        int32_t begin = end_of(spelling);
        std::string text = decode({ids, ids + count});
        if (begin && count && pieces[ids[0]].surface[0] == ' ' && text[0] != ' ')
            spelling.text += ' ';
        spelling.text += text;
        for (size_t i = 0; i < count; i++)
            spelling.tokens.add(ids[i], {begin, i + 1 == count ? end_of(spelling) : begin});
        return;
    }
    for (size_t i = 0; i < count;) {
        const Piece &piece = pieces[ids[i]];
        if (piece.kind == Kind::byte) {
            i += spell_bytes(spelling, ids + i, count - i, more_may_come);
            continue;
        }
        int32_t begin = end_of(spelling);
        bool strips = !begin && strips_first_space && piece.kind == Kind::text;
        spelling.text.append(piece.surface, strips && piece.surface[0] == ' ');
        spelling.tokens.add(ids[i++], {begin, end_of(spelling)}, piece.kind != Kind::special);
    }
}

} // namespace attn
