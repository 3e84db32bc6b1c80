// What the calls have yet to move off.
#ifndef TEXT_RUN_OLD_SOURCE_H
#define TEXT_RUN_OLD_SOURCE_H

#include "run/call.h"

namespace attn
{

struct Sentence;

// What goes before each sentence of a source.
class Lead
{
  public:
    // Takes Marian's ">>fra<<" off the line, if it has that.
    Lead(const attn_translator &translator, std::string_view prefix, Line &line);

    // The tokens of the lead and of a sentence, and the end token.
    Tokens encode(const Line &sentence) const;

  private:
    const attn_translator &translator;
    Line prefix;
    int32_t language = -1;
};

// None if the source is blank.
std::vector<Sentence> sentences_of(const Call &call, std::string_view text);

} // namespace attn

#endif
