// Full stops that end no sentence: those of abbreviations, initials and ordinal numbers.
#ifndef TEXT_RULES_ABBREVIATIONS_H
#define TEXT_RULES_ABBREVIATIONS_H

#include <bitset>
#include <map>

#include "base/unicode.h"

namespace attn
{

class Abbreviations
{
  public:
    // Of those for which ICU has a list.
    using Languages = std::bitset<7>;

    Abbreviations();

    // Whether the sentence may go on after `word` and its full stop, with the word at `next`. In
    // doubt it does: a model translates two sentences better than two halves of one.
    bool goes_on(const Line &line, const Line &word, size_t next) const;

  private:
    std::map<std::string, Languages> listed; // Without their last full stop.
};

} // namespace attn

#endif
