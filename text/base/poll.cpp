#include "base/poll.h"

#include "base/failure.h"

namespace attn
{

static thread_local const Watch *current;

Watch::Watch() : outer(current)
{
    current = this;
}

Watch::~Watch()
{
    current = outer;
}

void Timer::check_in() const
{
    if (limit.count() > 0 && std::chrono::steady_clock::now() - started >= limit)
        throw Failure(ATTN_CANCELLED, "the call's time ran out");
}

void poll()
{
    if (current)
        current->check_in();
}

} // namespace attn
