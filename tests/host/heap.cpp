#include "host/heap.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <new>

#include <dlfcn.h>
#include <jansson.h>
#include <regex.h>
#include <unicode/ubrk.h>
#include <unwind.h>

#ifdef __SANITIZE_ADDRESS__
#define REAL(name) __interceptor_##name
constexpr int64_t counted = 0;
#else
#define REAL(name) __libc_##name
constexpr int64_t counted = 1;
#endif

// The sanitizer's own start-up allocates.
#define EARLY __attribute__((no_sanitize("address", "undefined")))

static thread_local int64_t allowed, refusals, blocks;
static thread_local bool is_spared, is_surveying;

constexpr int most_requests = 1 << 16;
static uint64_t chains[most_requests]; // A hash of each request's callers.
static int requests;

void heap_survey(void)
{
    requests = 0;
    is_surveying = true;
}

static _Unwind_Reason_Code add_caller(_Unwind_Context *frame, void *hash)
{
    uint64_t &sum = *static_cast<uint64_t *>(hash);
    sum = sum * 1000003 + _Unwind_GetIP(frame);
    return _URC_NO_REASON;
}

static void note_chain()
{
    if (requests == most_requests)
        abort();
    is_spared = true;
    chains[requests] = 0;
    (void)_Unwind_Backtrace(add_caller, &chains[requests++]);
    is_spared = false;
}

int heap_surveyed(const int32_t **numbers)
{
    static int32_t chosen[most_requests];
    is_surveying = false;
    int count = 0;
    const uint64_t *begin = chains, *end = chains + requests;
    for (const uint64_t *at = begin; at < end; at++)
        if (std::find(begin, at, *at) == at || std::find(at + 1, end, *at) == end)
            chosen[count++] = static_cast<int32_t>(at - begin);
    *numbers = chosen;
    return count;
}

void heap_refuse(int64_t skipped, int64_t count)
{
    allowed = skipped;
    refusals = count;
}

void heap_relent(void)
{
    refusals = 0;
}

int64_t heap_blocks(void)
{
    return blocks;
}

EARLY static bool refuses()
{
    if (is_surveying && !is_spared)
        note_chain();
    if (refusals == 0 || is_spared || allowed-- > 0)
        return false;
    refusals--;
    errno = ENOMEM;
    return true;
}

EARLY static void *count(void *block)
{
    blocks += block ? counted : 0;
    return block;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*)
extern "C" {
void *REAL(malloc)(size_t size);
void *REAL(calloc)(size_t count, size_t size);
void *REAL(realloc)(void *block, size_t size);
void REAL(free)(void *block);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

EARLY void *malloc(size_t size) noexcept
{
    return refuses() ? nullptr : count(REAL(malloc)(size));
}

EARLY void *calloc(size_t items, size_t size) noexcept
{
    return refuses() ? nullptr : count(REAL(calloc)(items, size));
}

EARLY void *realloc(void *block, size_t size) noexcept
{
    if (!block)
        return malloc(size);
    return refuses() ? nullptr : REAL(realloc)(block, size);
}

EARLY void free(void *block) noexcept
{
    blocks -= block ? counted : 0;
    REAL(free)(block);
}

// These three crash or leak on a refusal, so the libraries first see that they have room.
// tests/io/test_scarcity.c holds them to that for Jansson, which needs the most.
template <auto function, typename... Arguments>
static auto spare(const char *name, Arguments... arguments)
{
    is_spared = true;
    static const auto real = reinterpret_cast<decltype(function)>(dlsym(RTLD_NEXT, name));
    auto result = real(arguments...);
    is_spared = false;
    return result;
}

json_t *json_loadb(const char *text, size_t size, size_t flags, json_error_t *error)
{
    return spare<json_loadb>(__func__, text, size, flags, error);
}

int regcomp(regex_t *compiled, const char *pattern, int flags)
{
    return spare<regcomp>(__func__, compiled, pattern, flags);
}

UBreakIterator *ubrk_open(UBreakIteratorType type, const char *locale, const UChar *text,
                          int32_t length, UErrorCode *status)
{
    return spare<ubrk_open>(__func__, type, locale, text, length, status);
}

// The sanitizer's own operators would not call the functions above.
void *operator new(size_t size, const std::nothrow_t &) noexcept
{
    return malloc(size);
}

void *operator new(size_t size)
{
    if (void *block = malloc(size))
        return block;
    throw std::bad_alloc();
}

void operator delete(void *block) noexcept
{
    free(block);
}

void operator delete(void *block, size_t) noexcept
{
    free(block);
}
