// The little of protobuf's wire format that SentencePiece's interface leaves to its callers: it
// loads serialized models, and does not install their message's header. A message is its fields,
// concatenated.
#ifndef TEXT_TOKENS_PROTOBUF_H
#define TEXT_TOKENS_PROTOBUF_H

#include <string>
#include <string_view>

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
    byte = 6
};

std::string integer_field(int number, uint64_t value);
std::string bytes_field(int number, std::string_view bytes);
std::string piece_field(std::string_view name, float score, PieceType type);

// Whether a model that SentencePiece has accepted has this field.
bool has_field(std::string_view model, ModelField number);

} // namespace attn::protobuf

#endif
