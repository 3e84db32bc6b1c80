// From tokens to text, with spans and a part at a time.
#include <unicode/utf8.h>

#include "tokens/escapes.h"
#include "tokens/tokenizer.h"

namespace attn
{

// A character belongs to the token that completes it.
class Tokenizer::Speller
{
  public:
    Speller(const Tokenizer &tokenizer, Spelling &spelling, bool markers)
        : tokenizer(tokenizer), spelling(spelling), text(spelling.text), markers(markers)
    {
    }

    void spell(const int32_t *ids, size_t count, bool more_may_come)
    {
        for (size_t i = 0; i < count; i++) {
            const Piece &piece = tokenizer.pieces[ids[i]];
            auto begin = static_cast<int32_t>(text.size());
            write(piece);
            if (i + 1 == count && !more_may_come)
                write_bytes(false);
            bool is_textual =
                piece.kind == Piece::Kind::marker ? markers : piece.kind != Piece::Kind::control;
            spelling.tokens.add(ids[i], {begin, static_cast<int32_t>(text.size())}, is_textual);
        }
    }

  private:
    void write(const Piece &piece)
    {
        if (piece.is_special() && !(markers && piece.kind == Piece::Kind::marker))
            return;
        // A space that is spelt as a fallback byte is no word mark.
        bool is_bytes = piece.kind == Piece::Kind::bytes;
        bool strips = text.empty() && pending.empty() && piece.surface[0] == ' ' &&
                      tokenizer.segmenter.strips_first_space && may_strip &&
                      (!is_bytes || tokenizer.segmenter.reads_bytes);
        may_strip = may_strip && (!strips || tokenizer.segmenter.strips_again);
        if (is_bytes)
            pending.append(piece.surface, strips);
        write_bytes(is_bytes);
        if (!is_bytes)
            text.append(piece.surface, strips);
    }

    // Leaves pending only the start of a character that more bytes may complete.
    void write_bytes(bool more_may_come)
    {
        BadBytes bad_bytes = tokenizer.segmenter.bad_bytes;
        size_t at = 0;
        while (at < pending.size()) {
            size_t next = at;
            UChar32 code = 0;
            U8_NEXT(pending, next, pending.size(), code);
            if (code < 0 && more_may_come && next == pending.size() && U8_IS_LEAD(pending[at]))
                break;
            if (code >= 0)
                append_utf8(text, tokenizer.escapes ? unescaped(code) : code);
            else if (bad_bytes != BadBytes::dropped)
                append_utf8(text, 0xfffd);
            at = code < 0 && bad_bytes == BadBytes::each_replaced ? at + 1 : next;
        }
        pending.erase(0, at);
    }

    const Tokenizer &tokenizer;
    Spelling &spelling;
    std::string &text;
    bool markers;
    bool may_strip = true;
    std::string pending;
};

// Its rules may span tokens, so the last of those from `first` on gets all their text.
static void denormalize(Spelling &spelling, size_t first, const PreTokenizer &denormalizer)
{
    std::vector<Span> &spans = spelling.tokens.spans;
    int32_t begin = spans[first].begin;
    Line line = characters_of(std::string_view(spelling.text).substr(begin));
    spelling.text.resize(begin);
    spelling.text += utf8_of(denormalizer.split(line, Opening::text).line);
    std::fill(spans.begin() + static_cast<ptrdiff_t>(first), spans.end(), Span{begin, begin});
    spans.back().end = static_cast<int32_t>(spelling.text.size());
}

void Tokenizer::spell(Spelling &spelling, const int32_t *ids, size_t count, bool more_may_come,
                      bool markers) const
{
    size_t first = spelling.tokens.size();
    Speller(*this, spelling, markers).spell(ids, count, more_may_come);
    if (segmenter.denormalizer && count)
        denormalize(spelling, first, *segmenter.denormalizer);
}

} // namespace attn
