// Sentences in capitals.
#ifndef TEXT_RULES_CAPITALS_H
#define TEXT_RULES_CAPITALS_H

#include "rules/rules.h"
#include "tokens/tokenizer.h"

namespace attn
{

// Whether nearly all of its letters are capitals, markup aside.
bool is_in_capitals(const Line &line);

// Puts each word, but for markup, in the case that the tokenizer knows best: so "TOM" becomes
// "Tom", and "TV" may stay. Returns whether anything changed.
bool restore_case(Line &line, const Tokenizer &tokenizer, const Rules &rules);

} // namespace attn

#endif
