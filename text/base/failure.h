// Errors are exceptions inside the library, and statuses at its edge.
#ifndef TEXT_BASE_FAILURE_H
#define TEXT_BASE_FAILURE_H

#include <new>
#include <stdexcept>
#include <string>

#include <attn/base.h>

namespace attn
{

class Failure : public std::runtime_error
{
  public:
    Failure(attn_status status, const std::string &message)
        : std::runtime_error(message), status(status)
    {
    }
    attn_status status;
};

inline void require(bool holds, const char *message)
{
    if (!holds)
        throw Failure(ATTN_INVALID_ARGUMENT, message);
}

// Passes on a failure of libattn.
inline void check(attn_status status)
{
    if (status != ATTN_OK)
        throw Failure(status, attn_last_error());
}

// The calling thread's message. Setting it takes no memory.
const char *last_message();
attn_status set_message(attn_status status, const char *text);

// Runs the body of a C function, from which no exception may escape.
template <typename Work> attn_status guarded(Work work) noexcept
{
    try {
        work();
        return ATTN_OK;
    } catch (const Failure &failure) {
        return set_message(failure.status, failure.what());
    } catch (const std::bad_alloc &) {
        return set_message(ATTN_OUT_OF_MEMORY, "out of memory for the text");
    } catch (const std::length_error &) {
        return set_message(ATTN_OUT_OF_MEMORY, "out of memory for the text");
    } catch (const std::exception &error) {
        return set_message(ATTN_UNSUPPORTED, error.what());
    } catch (...) {
        return set_message(ATTN_UNSUPPORTED, "an unknown exception");
    }
}

} // namespace attn

#endif
