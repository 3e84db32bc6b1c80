// Lets long work on text end when its call is cancelled or late.
#ifndef TEXT_BASE_POLL_H
#define TEXT_BASE_POLL_H

#include <cstddef>

namespace attn
{

// While one exists, poll() on its thread asks it. Nested ones hide those outside them.
class Watch
{
  public:
    Watch();
    Watch(const Watch &) = delete;
    Watch &operator=(const Watch &) = delete;
    virtual ~Watch();

    // Throws if the work should end.
    virtual void check_in() const = 0;

  private:
    const Watch *outer;
};

// Hides the outer ones from work that is not theirs.
class Unwatched : Watch
{
    void check_in() const override
    {
    }
};

// Throws ATTN_CANCELLED if the calling thread's work should end. Call it every few milliseconds,
// but not from under a C library's frames.
void poll();

// That, for a loop of short turns.
inline void poll_at(size_t turn)
{
    if (turn % 4096 == 4095)
        poll();
}

} // namespace attn

#endif
