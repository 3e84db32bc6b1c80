// A tokenizer's vocabulary.
#include "tokens/tokenizer.h"

#include <algorithm>

#include <sentencepiece_processor.h>

#include "base/failure.h"
#include "base/room.h"
#include "tokens/escapes.h"
#include "tokens/protobuf.h"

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

void refuse_lfs_pointer(std::string_view bytes, const std::string &file)
{
    if (bytes.rfind("version https://git-lfs", 0) == 0)
        throw Failure(ATTN_BAD_FILE,
                      file + " is a Git LFS pointer, and not the file itself; run 'git lfs pull'");
}

Tokenizer::Tokenizer(std::string_view bytes, const std::string &file, bool escapes)
    : processor(std::make_unique<sentencepiece::SentencePieceProcessor>()), escapes(escapes)
{
    constexpr uint64_t room_per_byte = 32;
    constexpr uint64_t least_room = 2 << 20;
    refuse_lfs_pointer(bytes, file);
    require_room(least_room + room_per_byte * bytes.size()); // See split().
    auto status = processor->LoadFromSerializedProto({bytes.data(), bytes.size()});
    if (!status.ok())
        throw Failure(ATTN_BAD_FILE, file + " is not a SentencePiece model, or is damaged: " +
                                         std::string(status.message()));
    denormalizes = protobuf::has_field(bytes, protobuf::denormalizer_spec);
    unknown = processor->unk_id();
    pieces.reserve(processor->GetPieceSize());
    for (int id = 0; id < processor->GetPieceSize(); id++)
        pieces.push_back(piece_of(id));

    auto spaced = std::find_if(pieces.begin(), pieces.end(), [](const Piece &piece) {
        return piece.kind == Kind::text && piece.surface[0] == ' ';
    });
    if (spaced != pieces.end())
        strips_first_space = decode({static_cast<int>(spaced - pieces.begin())})[0] != ' ';
}

Tokenizer::~Tokenizer() = default;

std::string Tokenizer::decode(const std::vector<int> &ids) const
{
    std::string text;
    auto status = processor->Decode(ids, &text);
    if (!status.ok())
        throw Failure(ATTN_BAD_FILE, "SentencePiece: " + std::string(status.message()));
    return utf8_of(characters_of(text));
}

Tokenizer::Piece Tokenizer::text_piece(std::string_view name) const
{
    Piece piece = {"", "", Kind::text};
    for (const Character &each : characters_of(name)) {
        UChar32 code = escapes ? unescaped(each.code) : each.code;
        append_utf8(piece.name, code);
        append_utf8(piece.surface, each.code == word_mark ? ' ' : code);
    }
    return piece;
}

Tokenizer::Piece Tokenizer::piece_of(int id) const
{
    Piece piece = text_piece(processor->IdToPiece(id));
    if (processor->IsControl(id))
        return {piece.name, "", Kind::special};
    if (processor->IsUnknown(id))
        return {piece.name, decode({id}), Kind::unknown};
    if (processor->IsByte(id)) { // SentencePiece has checked that its name is <0xXX>.
        auto byte = static_cast<char>(std::stoi(piece.name.substr(1), nullptr, 16));
        return {piece.name, {byte}, Kind::byte};
    }
    return piece;
}

void Tokenizer::renumber(const std::vector<std::string> &names)
{
    std::vector<Piece> listed(names.size());
    for (size_t id = 0; id < names.size(); id++) {
        if (names[id].empty())
            continue;
        const Piece &own = pieces[processor->PieceToId(names[id])];
        listed[id] = own.name == names[id] ? own : text_piece(names[id]);
        numbers[names[id]] = static_cast<int32_t>(id);
    }
    unknown = numbers.at(pieces[unknown].name);
    pieces = std::move(listed);
    denormalizes = false;
}

void Tokenizer::add_token(int32_t id, const std::string &name, bool special)
{
    pieces.resize(std::max(size(), id + 1));
    pieces[id] = text_piece(name);
    denormalizes = false;
    if (special) {
        pieces[id] = {pieces[id].name, "", Kind::special};
        return;
    }
    Line text = characters_of(name);
    auto shorter = [&](const auto &other) { return other.first.size() < text.size(); };
    added.emplace(std::find_if(added.begin(), added.end(), shorter), text, id);
}

void Tokenizer::fill(int32_t size)
{
    pieces.resize(size);
    for (int32_t id = 0; id < size; id++)
        if (pieces[id].name.empty())
            add_token(id, "<unused_" + std::to_string(id) + ">", true);
}

// A run of unknown characters may spell a special token's name, and is text all the same.
int32_t Tokenizer::find(const std::string &piece) const
{
    int32_t id = unknown;
    if (numbers.empty())
        id = processor->PieceToId(piece);
    else if (auto found = numbers.find(piece); found != numbers.end())
        id = found->second;
    return pieces[id].kind == Kind::special ? unknown : id;
}

} // namespace attn
