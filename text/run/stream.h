// One source's translation, handed to the caller as it becomes final.
#ifndef TEXT_RUN_STREAM_H
#define TEXT_RUN_STREAM_H

#include "run/call.h"

namespace attn
{

class Stream
{
  public:
    Stream(const Settings &settings, int32_t item) : settings(settings), item(item)
    {
    }

    // The sentence that is being sent. Later ones wait for it.
    size_t sentence() const
    {
        return finished;
    }

    // Sends what is new in this much of that sentence's text.
    void extend(std::string_view text);

    // Sends the rest of it, and goes on to the next.
    void finish(std::string_view text);

  private:
    const Settings &settings;
    int32_t item;
    size_t finished = 0;
    size_t sent = 0;
    std::string previous; // The last sentence that had any text.
};

} // namespace attn

#endif
