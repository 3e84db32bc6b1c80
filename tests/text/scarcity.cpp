#include "scarcity.h"

#include <cstdlib>
#include <cstring>
#include <new>

#include <dlfcn.h>
#include <execinfo.h>

static thread_local int64_t allowed = -1, live;
static thread_local bool is_sparing;
static thread_local refusal first;

// live_blocks() takes its place, and knows which leaks are meant.
extern "C" int __lsan_is_turned_off() // NOLINT(bugprone-reserved-identifier,cert-dcl*)
{
    return 1;
}

void refuse_after(int64_t count, bool spares)
{
    allowed = count;
    is_sparing = spares;
    first = NO_REFUSAL;
}

refusal stop_refusing(void)
{
    allowed = -1;
    return first;
}

static bool is_in_sentencepiece()
{
    void *frames[16];
    Dl_info place;
    for (int count = backtrace(frames, 16); count > 0; count--)
        if (dladdr(frames[count - 1], &place) && std::strstr(place.dli_fname, "sentencepiece"))
            return true;
    return false;
}

int64_t live_blocks(void)
{
    return live;
}

void *operator new(size_t size, const std::nothrow_t &) noexcept
{
    if (allowed == 0 && !first)
        first = !is_in_sentencepiece() ? REFUSED_HERE
                                       : (is_sparing ? NO_REFUSAL : REFUSED_IN_SENTENCEPIECE);
    void *block = allowed == 0 && first ? nullptr : std::malloc(size ? size : 1);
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
