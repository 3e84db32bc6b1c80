// The little of protobuf's wire format that a SentencePiece model takes: its library does not
// install the message's header. A message is its fields, concatenated.
#ifndef TEXT_TOKENS_PROTOBUF_H
#define TEXT_TOKENS_PROTOBUF_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace attn::protobuf
{

// The fields of sentencepiece_model.proto's ModelProto.
enum ModelField {
    pieces = 1,
    trainer_spec = 2,
    normalizer_spec = 3,
    denormalizer_spec = 5
};

enum PieceType {
    normal = 1,
    unknown = 2,
    control = 3,
    user_defined = 4,
    unused = 5,
    byte = 6
};

// A number has its bits in `value`; a string or a message is `bytes`.
struct Field {
    uint64_t number;
    uint64_t value;
    std::string_view bytes;
};

// Nothing if the bytes are not a whole message.
std::optional<std::vector<Field>> fields_of(std::string_view message);

// Of the first four bytes.
uint32_t fixed32(std::string_view bytes);

// Appended to a model, this gives it one more piece.
std::string piece_field(std::string_view name, float score, PieceType type);

} // namespace attn::protobuf

#endif
