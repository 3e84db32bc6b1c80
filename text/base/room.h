// For other libraries' parsers, which can crash if memory runs out in the middle of their work.
#ifndef TEXT_BASE_ROOM_H
#define TEXT_BASE_ROOM_H

#include <cstdint>
#include <new>

#include <sys/mman.h>

namespace attn
{

// Fails unless this many bytes could be had just now.
inline void require_room(uint64_t size)
{
    void *room = size > SIZE_MAX / 2 ? MAP_FAILED
                                     : mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        throw std::bad_alloc();
    (void)munmap(room, size);
}

} // namespace attn

#endif
