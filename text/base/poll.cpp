#include "base/poll.h"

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

void poll()
{
    if (current)
        current->check_in();
}

} // namespace attn
