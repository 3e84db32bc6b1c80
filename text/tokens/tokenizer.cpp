// Making a tokenizer.
#include "tokens/tokenizer.h"

#include "tokens/escapes.h"
#include "tokens/piece_model.h"

namespace attn
{

void Tokens::add(int32_t id, Span span, bool is_textual)
{
    ids.push_back(id);
    spans.push_back(span);
    textual.push_back(is_textual);
}

void Tokens::append(const Tokens &other, int32_t shift)
{
    for (size_t i = 0; i < other.size(); i++)
        add(other.ids[i], {other.spans[i].begin + shift, other.spans[i].end + shift},
            other.textual[i]);
}

static Piece without_escapes(const Piece &given)
{
    Piece piece = {"", "", given.kind};
    for (const Character &each : characters_of(given.name)) {
        append_utf8(piece.name, unescaped(each.code));
        append_utf8(piece.surface, each.code == word_mark ? ' ' : unescaped(each.code));
    }
    return piece;
}

Tokenizer::Tokenizer(std::string_view bytes, const std::string &file, bool escapes)
    : escapes(escapes)
{
    const PieceModel model(bytes, file);
    segmenter = model.segmenter(Sums::stored_floats); // As the stored models were trained.
    for (const PieceModel::Entry &entry : model.entries)
        pieces.set(size(), entry.piece());
    for (int32_t id = 0; escapes && id < size(); id++)
        if (pieces[id].kind == Piece::Kind::text)
            pieces.respell(id, without_escapes(pieces[id]));
}

Tokenizer::Tokenizer(Vocabulary vocabulary, Segmenter given, std::vector<AddedToken> tokens,
                     bool keeps_spaces)
    : pieces(std::move(vocabulary)), segmenter(std::move(given)), added(std::move(tokens)),
      keeps_spaces(keeps_spaces)
{
    std::vector<AddedTokens::Entry> raw;
    std::vector<AddedTokens::Entry> normalized;
    for (AddedToken token : added) {
        if (token.is_split)
            continue;
        // A byte's name, such as é, keeps that byte's id when it is added, and would not come back.
        const Piece &piece = pieces[token.id];
        if (keeps_spaces && piece.kind == Piece::Kind::bytes && piece.surface != token.name)
            continue;
        if (keeps_spaces)
            token.is_normalized = token.strips_left = token.strips_right = false;
        if (token.is_normalized)
            normalized.push_back(
                {utf8_of(segmenter.pre_tokenizer->normalize(characters_of(token.name))), token});
        else
            raw.push_back({token.name, token});
    }
    in_raw_text = AddedTokens(std::move(raw));
    in_normalized_text = AddedTokens(std::move(normalized));
}

int32_t Tokenizer::find(const std::string &piece) const
{
    int32_t id = pieces.find(piece);
    return id < 0 || pieces[id].is_special() ? unknown_id() : id;
}

} // namespace attn
