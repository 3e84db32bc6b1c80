#include "scarcity.h"

#include <cstdlib>
#include <new>

static thread_local int64_t allowed = -1, live;
static thread_local bool has_refused;

// live_blocks() takes its place, and knows which leaks are meant.
extern "C" int __lsan_is_turned_off() // NOLINT(bugprone-reserved-identifier,cert-dcl*)
{
    return 1;
}

void refuse_after(int64_t count)
{
    allowed = count;
    has_refused = false;
}

bool stop_refusing(void)
{
    allowed = -1;
    return has_refused;
}

int64_t live_blocks(void)
{
    return live;
}

void *operator new(size_t size, const std::nothrow_t &) noexcept
{
    has_refused = has_refused || allowed == 0;
    void *block = allowed == 0 ? nullptr : std::malloc(size ? size : 1);
    allowed -= allowed > 0;
    live += block != nullptr;
    return block;
}

void *operator new(size_t size)
{
    void *block = operator new(size, std::nothrow);
    if (!block)
        throw std::bad_alloc();
    return block;
}

void operator delete(void *block) noexcept
{
    live -= block != nullptr;
    std::free(block);
}

void operator delete(void *block, size_t) noexcept
{
    operator delete(block);
}
