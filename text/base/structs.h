// Size-prefixed structs, from and to programs that are older or newer than the library.
#ifndef TEXT_BASE_STRUCTS_H
#define TEXT_BASE_STRUCTS_H

#include <algorithm>
#include <cstring>

#include "base/failure.h"

namespace attn
{

template <typename Struct> void check_size(size_t size, const char *name)
{
    constexpr size_t largest = 4096;
    size_t unit = size < sizeof(Struct) ? alignof(Struct) : sizeof(uint32_t);
    if (size == 0 || size > largest || size % unit != 0)
        throw Failure(ATTN_INVALID_ARGUMENT, std::string(name) + ": size " + std::to_string(size) +
                                                 " is not the size of the struct");
}

// `known` holds the defaults, which NULL and missing fields keep.
template <typename Struct> Struct read_struct(const Struct *given, Struct known, const char *name)
{
    if (!given)
        return known;
    check_size<Struct>(given->size, name);
    const auto *bytes = reinterpret_cast<const char *>(given);
    for (size_t i = sizeof known; i < given->size; i++)
        if (bytes[i])
            throw Failure(ATTN_UNSUPPORTED, std::string(name) + ": byte " + std::to_string(i) +
                                                " is set, but this release knows only the first " +
                                                std::to_string(sizeof known));
    std::memcpy(&known, given, std::min<size_t>(given->size, sizeof known));
    known.size = sizeof known;
    return known;
}

template <typename Struct>
void write_struct(Struct *given, size_t size, const Struct &known, const char *name)
{
    if (!given)
        throw Failure(ATTN_INVALID_ARGUMENT, std::string(name) + ": must not be NULL");
    check_size<Struct>(size, name);
    std::memset(given, 0, size);
    std::memcpy(given, &known, std::min(size, sizeof known));
    given->size = static_cast<uint32_t>(size);
}

} // namespace attn

#endif
