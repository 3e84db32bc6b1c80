#include "tokens/protobuf.h"

#include <cstring>

namespace attn::protobuf
{

enum WireType {
    wire_varint = 0,
    wire_fixed64 = 1,
    wire_bytes = 2,
    wire_fixed32 = 5
};

static std::string varint(uint64_t value)
{
    std::string bytes;
    for (; value >= 0x80; value >>= 7)
        bytes += static_cast<char>(value | 0x80);
    return bytes + static_cast<char>(value);
}

static std::string tag(int number, WireType type)
{
    return varint(number << 3 | type);
}

static std::string float_field(int number, float value)
{
    uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    std::string bytes = tag(number, wire_fixed32);
    for (int shift = 0; shift < 32; shift += 8)
        bytes += static_cast<char>(bits >> shift);
    return bytes;
}

static std::string integer_field(int number, uint64_t value)
{
    return tag(number, wire_varint) + varint(value);
}

static std::string bytes_field(int number, std::string_view bytes)
{
    return (tag(number, wire_bytes) + varint(bytes.size())).append(bytes);
}

std::string piece_field(std::string_view name, float score, PieceType type)
{
    return bytes_field(pieces,
                       bytes_field(1, name) + float_field(2, score) + integer_field(3, type));
}

uint32_t fixed32(std::string_view bytes)
{
    uint32_t value = 0;
    for (int i = 0; i < 4; i++)
        value |= uint32_t{static_cast<unsigned char>(bytes[i])} << 8 * i;
    return value;
}

static bool take_varint(std::string_view &bytes, uint64_t &value)
{
    value = 0;
    for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
        auto byte = static_cast<unsigned char>(bytes[0]);
        bytes.remove_prefix(1);
        value |= uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool take_bytes(std::string_view &bytes, uint64_t size, std::string_view &taken)
{
    if (size > bytes.size())
        return false;
    taken = bytes.substr(0, size);
    bytes.remove_prefix(size);
    return true;
}

static bool take_value(std::string_view &bytes, uint64_t type, Field &field)
{
    uint64_t size = 0;
    std::string_view fixed;
    if (type == wire_varint)
        return take_varint(bytes, field.value);
    if (type == wire_bytes)
        return take_varint(bytes, size) && take_bytes(bytes, size, field.bytes);
    if (type == wire_fixed64) // No field that we read is one.
        return take_bytes(bytes, sizeof(uint64_t), fixed);
    if (type != wire_fixed32 || !take_bytes(bytes, sizeof(uint32_t), fixed))
        return false;
    field.value = fixed32(fixed);
    return true;
}

std::optional<std::vector<Field>> fields_of(std::string_view message)
{
    std::vector<Field> fields;
    while (!message.empty()) {
        uint64_t key = 0;
        Field field = {};
        if (!take_varint(message, key) || key >> 3 == 0 || !take_value(message, key & 7, field))
            return std::nullopt;
        field.number = key >> 3;
        fields.push_back(field);
    }
    return fields;
}

} // namespace attn::protobuf
