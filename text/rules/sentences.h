// Where a line's sentences begin, and how their translations are joined.
#ifndef TEXT_RULES_SENTENCES_H
#define TEXT_RULES_SENTENCES_H

#include <memory>

#include <unicode/ubrk.h>

#include "rules/abbreviations.h"
#include "rules/rules.h"

namespace attn
{

// Threads may share one.
class Splitter
{
  public:
    Splitter();

    // The first character of each sentence but the first.
    std::vector<size_t> breaks(const Line &line, const Rules &rules) const;

  private:
    struct Close {
        void operator()(UBreakIterator *iterator) const
        {
            ubrk_close(iterator);
        }
    };
    using Iterator = std::unique_ptr<UBreakIterator, Close>;

    // Each use takes a copy. Opening one takes ICU's locks, which a forked child may find held.
    Iterator original;
    Abbreviations abbreviations;
};

// The word before `end` without its full stop, or nothing if it has no full stop.
Line stopped_word(const Line &line, size_t end);

// What goes between two sentences: a space, unless their script has none.
const char *separator(std::string_view before, std::string_view after);

} // namespace attn

#endif
