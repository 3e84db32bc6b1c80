// Lets long work on text end when its call is cancelled or late.
#ifndef TEXT_BASE_POLL_H
#define TEXT_BASE_POLL_H

#include <chrono>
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

// Ends work that has no context after some seconds, or with 0 never.
class Timer : Watch
{
  public:
    explicit Timer(double seconds) : limit(seconds)
    {
    }

  private:
    void check_in() const override;

    std::chrono::duration<double> limit;
    std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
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
