// Other forms of a character that a model never saw.
#ifndef TEXT_RULES_RESPELLING_H
#define TEXT_RULES_RESPELLING_H

#include <unicode/unorm2.h>

#include "rules/rules.h"

namespace attn
{

class Respeller
{
  public:
    explicit Respeller(const Rules &rules);

    // Replaces each character outside the alphabet that has a form within it which means the same:
    // another quotation mark or dash, another width, or a ligature's letters. Notes their spans.
    Line respell(const Line &line, std::vector<Span> &respelt) const;

  private:
    std::vector<std::u16string> forms_of(UChar32 code) const;
    Line seen_form(const Character &character) const;

    const Rules &rules;
    const UNormalizer2 *nfkc;
    bool has_capitals, has_small_letters;
};

} // namespace attn

#endif
