// Reading a SentencePiece model. The fields' numbers are those of sentencepiece_model.proto.
#include "tokens/piece_model.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <unordered_set>

#include "base/failure.h"

namespace attn
{
namespace
{

class ModelReader
{
  public:
    ModelReader(PieceModel &model, const std::string &file) : model(model), file(file)
    {
    }

    void read(std::string_view bytes)
    {
        for (const protobuf::Field &field : fields_of(bytes)) {
            if (field.number == protobuf::pieces)
                read_piece(field.bytes);
            else if (field.number == protobuf::trainer_spec)
                read_training(field.bytes);
            else if (field.number == protobuf::normalizer_spec)
                read_normalization(field.bytes, model.normalization);
            else if (field.number == protobuf::denormalizer_spec)
                read_normalization(field.bytes, model.denormalization);
            model.has_normalization |= field.number == protobuf::normalizer_spec;
        }
        check_pieces();
    }

  private:
    void expect(bool holds, const char *cause) const
    {
        if (!holds)
            throw Failure(ATTN_BAD_FILE,
                          file + " is not a SentencePiece model, or is damaged: " + cause);
    }

    std::vector<protobuf::Field> fields_of(std::string_view message) const
    {
        std::optional<std::vector<protobuf::Field>> fields = protobuf::fields_of(message);
        expect(fields.has_value(), "it does not parse");
        return std::move(fields).value_or(std::vector<protobuf::Field>());
    }

    void read_piece(std::string_view message)
    {
        enum {
            name = 1,
            score = 2,
            type = 3
        };
        PieceModel::Entry entry;
        for (const protobuf::Field &field : fields_of(message)) {
            if (field.number == name) {
                entry.name = field.bytes;
            } else if (field.number == score) {
                auto bits = static_cast<uint32_t>(field.value);
                std::memcpy(&entry.score, &bits, sizeof bits);
            } else if (field.number == type) {
                expect(field.value >= protobuf::normal && field.value <= protobuf::byte,
                       "a piece is of no known type");
                entry.type = static_cast<protobuf::PieceType>(field.value);
            }
        }
        expect(!entry.name.empty() && utf8_of(characters_of(entry.name)) == entry.name,
               "a piece is not text");
        expect(std::fabs(entry.score) < 1e20F, "a piece's score is out of range");
        model.entries.push_back(entry);
    }

    void read_training(std::string_view message)
    {
        enum {
            model_type = 3,
            treat_whitespace_as_suffix = 24,
            byte_fallback = 35,
            bos_piece = 46,
            eos_piece = 47
        };
        for (const protobuf::Field &field : fields_of(message)) {
            if (field.number == model_type) {
                expect(field.value >= PieceModel::unigram && field.value <= PieceModel::character,
                       "it is of no known type");
                model.type = static_cast<PieceModel::Type>(field.value);
            } else if (field.number == treat_whitespace_as_suffix) {
                model.marks_ends = field.value;
            } else if (field.number == byte_fallback) {
                model.falls_back = field.value;
            } else if (field.number == bos_piece && !field.bytes.empty()) {
                model.start_name = field.bytes;
            } else if (field.number == eos_piece && !field.bytes.empty()) {
                model.end_name = field.bytes;
            }
        }
    }

    void read_normalization(std::string_view message, PieceModel::Normalization &rules) const
    {
        enum {
            precompiled_charsmap = 2,
            add_dummy_prefix = 3,
            remove_extra_whitespaces = 4,
            escape_whitespaces = 5
        };
        for (const protobuf::Field &field : fields_of(message)) {
            if (field.number == precompiled_charsmap)
                rules.charsmap = Charsmap(rules.charsmap_bytes = field.bytes, file);
            else if (field.number == add_dummy_prefix)
                rules.marks_first = field.value;
            else if (field.number == remove_extra_whitespaces)
                rules.folds = field.value;
            else if (field.number == escape_whitespaces)
                rules.marks = field.value;
        }
    }

    // An ordinary piece and a reserved one may share a name.
    void check_pieces() const
    {
        std::unordered_set<std::string_view> names[2];
        size_t counts[protobuf::byte + 1] = {};
        for (const PieceModel::Entry &entry : model.entries) {
            bool is_reserved = entry.type == protobuf::unknown || entry.type == protobuf::control ||
                               entry.type == protobuf::byte;
            expect(names[is_reserved].insert(entry.name).second, "it has a piece twice");
            expect(entry.type != protobuf::byte || byte_named(entry.name) >= 0,
                   "a byte's piece is misnamed");
            counts[entry.type]++;
        }
        expect(counts[protobuf::unknown] == 1, "it has no single unknown piece");
        expect(counts[protobuf::byte] == (model.falls_back ? 256 : 0), "its bytes are incomplete");
    }

    PieceModel &model;
    const std::string &file;
};

} // namespace

void refuse_lfs_pointer(std::string_view bytes, const std::string &file)
{
    if (bytes.rfind("version https://git-lfs", 0) == 0)
        throw Failure(ATTN_BAD_FILE,
                      file + " is a Git LFS pointer, and not the file itself; run 'git lfs pull'");
}

PieceModel::PieceModel(std::string_view bytes, const std::string &file)
{
    refuse_lfs_pointer(bytes, file);
    ModelReader(*this, file).read(bytes);
}

float PieceModel::lowest_score() const
{
    float lowest = 0;
    for (const Entry &entry : entries)
        if (entry.type == protobuf::normal)
            lowest = std::min(lowest, entry.score);
    return lowest;
}

int32_t PieceModel::control_id(std::string_view name) const
{
    for (size_t id = 0; id < entries.size(); id++)
        if (entries[id].type == protobuf::control && entries[id].name == name)
            return static_cast<int32_t>(id);
    return -1;
}

Piece PieceModel::Entry::piece() const
{
    if (type == protobuf::byte)
        return {std::string(name), {static_cast<char>(byte_named(name))}, Piece::Kind::bytes};
    if (type == protobuf::unknown)
        return text_piece(name, Piece::Kind::unknown);
    return text_piece(name, type == protobuf::control ? Piece::Kind::control : Piece::Kind::text);
}

} // namespace attn
