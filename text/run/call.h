// One call of the library on a context: its checked arguments and its deadline.
#ifndef TEXT_RUN_CALL_H
#define TEXT_RUN_CALL_H

#include <chrono>

#include "base/poll.h"
#include "run/results.h"
#include "run/settings.h"

namespace attn
{

// Brings a context's deadline forward for as long as it exists.
class Deadline
{
  public:
    Deadline(attn_context *given, double seconds);
    Deadline(const Deadline &) = delete;
    Deadline &operator=(const Deadline &) = delete;
    ~Deadline();

  private:
    attn_context *context = nullptr; // Null if its own deadline stands.
    double left = 0;                 // Of that one, at the start.
    std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
};

class Call : Watch
{
  public:
    Call(attn_context *context, const attn_translator &translator, const attn_texts *given,
         const attn_text_options *options);

    // Empty if there is no such text.
    std::string_view text(int32_t side, int32_t item) const;

    attn_context *context;
    const attn_translator &translator;
    Settings settings;
    attn_texts texts;

  private:
    void check_in() const override;

    Deadline deadline;
};

// translate.cpp
attn_text_results translate(const Call &call);

// score.cpp
attn_text_results score(const Call &call);
Result tokenize(const attn_translator &translator, int32_t side, std::string_view text,
                const Settings &settings);

// align.cpp
attn_text_results align(const Call &call, const attn_translator *reverse);

} // namespace attn

#endif
