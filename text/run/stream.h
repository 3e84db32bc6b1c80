// One source's translation, handed to the caller as it becomes final.
#ifndef TEXT_RUN_STREAM_H
#define TEXT_RUN_STREAM_H

#include "run/results.h"
#include "run/settings.h"

namespace attn
{

// It does nothing if the settings have no stream.
class Stream
{
  public:
    Stream(const Settings &settings, int32_t item) : settings(settings), item(item)
    {
    }

    // Sends what is new in this much of a sentence's text.
    void extend(const Gap &gap, std::string_view text);

    // Sends the rest of it, and goes on to the next.
    void finish(const Gap &gap, std::string_view text);

  private:
    void send(const std::string &part);

    const Settings &settings;
    int32_t item;
    size_t sent = 0;
    std::string last; // The last part.
};

} // namespace attn

#endif
