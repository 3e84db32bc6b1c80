// How long a sentence may be, and what becomes of one that is longer.
#ifndef TEXT_RUN_LIMITS_H
#define TEXT_RUN_LIMITS_H

#include "run/lead.h"

namespace attn
{

// "sources[3]", or with a negative item "source".
std::string name_of(int32_t side, int32_t item);

// Those of one item. The translator and the settings must outlive them.
class Limits
{
  public:
    Limits(const attn_translator &translator, const Settings &settings, int32_t item);

    // The most bytes of this text that are worth tokenizing at once, as more make too many tokens.
    size_t most_bytes(std::string_view text, int32_t side) const;

    // Whether this many tokens, with an end token, may be run. Fails if they may not and the
    // settings do not skip such texts.
    bool admits(size_t length, int32_t side) const;

    // Fails likewise, for a sentence of more than most_bytes().
    void refuse_bytes(size_t size, int32_t side) const;

    // If the settings ask for it, drops the end of a source's text so that its tokens fit. Returns
    // the span that went, if any did.
    std::optional<Span> truncate(Tokens &tokens, const Lead &lead) const;

  private:
    void refuse(const std::string &amount, bool fits_model, int32_t side) const;

    const attn_translator &translator;
    const Settings &settings;
    int32_t item;
    size_t positions, most_tokens; // With the end token. The second is within the first.
};

} // namespace attn

#endif
