#include "tokens/protobuf.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace attn::protobuf
{

enum WireType {
    wire_varint = 0,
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

static uint64_t take_varint(std::string_view &bytes)
{
    uint64_t value = 0;
    bool more = true;
    for (int shift = 0; more && shift < 64 && !bytes.empty(); shift += 7) {
        value |= uint64_t{bytes[0] & 0x7FU} << shift;
        more = bytes[0] & 0x80;
        bytes.remove_prefix(1);
    }
    return value;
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

std::string integer_field(int number, uint64_t value)
{
    return tag(number, wire_varint) + varint(value);
}

std::string bytes_field(int number, std::string_view bytes)
{
    return (tag(number, wire_bytes) + varint(bytes.size())).append(bytes);
}

std::string piece_field(std::string_view name, float score, PieceType type)
{
    return bytes_field(pieces,
                       bytes_field(1, name) + float_field(2, score) + integer_field(3, type));
}

bool has_field(std::string_view model, ModelField number)
{
    for (uint64_t found = take_varint(model); (found & 7) == wire_bytes;
         found = take_varint(model)) {
        if (found >> 3 == number)
            return true;
        uint64_t size = take_varint(model);
        model.remove_prefix(std::min<uint64_t>(size, model.size()));
    }
    return false;
}

} // namespace attn::protobuf
