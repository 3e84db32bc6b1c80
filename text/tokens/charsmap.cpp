#include "tokens/charsmap.h"

#include <unicode/utf8.h>

#include "base/failure.h"
#include "base/unicode.h"
#include "tokens/protobuf.h"

namespace attn
{

// A unit is a value, which has the top bit, or a node. The child of a node for some byte is the
// unit at `children ^ byte`, if that has the byte as its label; its value is the child for 0.
constexpr uint32_t value_bit = 1U << 31;

// Real rules have a few characters. The bounds keep a damaged table from taking time or memory.
constexpr size_t longest_rule = 256;

static uint32_t label_of(uint32_t unit)
{
    return unit & (value_bit | 0xff);
}

static bool has_value(uint32_t unit)
{
    return unit >> 8 & 1;
}

static size_t children_of(uint32_t unit, size_t place)
{
    return place ^ (unit >> 10 << ((unit >> 9 & 1) * 8));
}

Charsmap::Charsmap(std::string_view bytes, const std::string &file)
{
    constexpr size_t unit_size = sizeof(uint32_t);
    if (bytes.empty())
        return;
    size_t size = bytes.size() > unit_size ? protobuf::fixed32(bytes) : 0;
    if (size && size % unit_size == 0 && size < bytes.size() - unit_size) {
        for (size_t at = unit_size; at <= size; at += unit_size)
            units.push_back(protobuf::fixed32(bytes.substr(at)));
        replacements = bytes.substr(unit_size + size);
    }
    if (!is_sound())
        throw Failure(ATTN_BAD_FILE,
                      file + " is damaged (its table of normalizations); download it again");
}

bool Charsmap::is_sound() const
{
    if (units.empty() || units[0] & value_bit || replacements.back() != '\0' ||
        utf8_of(characters_of(replacements)) != replacements)
        return false;
    for (size_t place = 0; place < units.size(); place++) {
        if (units[place] & value_bit)
            continue;
        size_t children = children_of(units[place], place);
        if ((children | 0xff) >= units.size())
            return false;
        if (!has_value(units[place]))
            continue;
        size_t offset = units[children] ^ value_bit;
        if (offset >= replacements.size() || U8_IS_TRAIL(replacements[offset]) ||
            std::string_view(replacements).substr(offset, longest_rule).find('\0') >= longest_rule)
            return false;
    }
    return true;
}

Charsmap::Match Charsmap::match(std::string_view text, bool takes_first) const
{
    Match found;
    if (units.empty())
        return found;
    size_t children = children_of(units[0], 0);
    for (size_t size = 1; size <= text.size() && size <= longest_rule; size++) {
        auto byte = static_cast<unsigned char>(text[size - 1]);
        uint32_t unit = units[children ^ byte];
        if (!byte || label_of(unit) != byte)
            break;
        children = children_of(unit, children ^ byte);
        if (!has_value(unit) || (size < text.size() && U8_IS_TRAIL(text[size])))
            continue;
        found = {size, &replacements[units[children] ^ value_bit]};
        if (takes_first)
            break;
    }
    return found;
}

Charsmap::Match Charsmap::shortest(std::string_view text) const
{
    return match(text, true);
}

Charsmap::Match Charsmap::longest(std::string_view text) const
{
    return match(text, false);
}

} // namespace attn
