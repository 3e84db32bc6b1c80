// Putting a sentence's literals into its translation.
#ifndef TEXT_RULES_CARRY_H
#define TEXT_RULES_CARRY_H

#include "rules/placing.h"

namespace attn
{

struct Carried {
    std::vector<Copy> copies;
    std::vector<Span> lost;
};

// A literal replaces the copy of its stand-in, or the unknown token that stands for it. Any other
// is inserted, if it may be. An unknown token that gets no literal keeps an empty span. The first
// `fixed` bytes stay first.
Carried carry_over(Spelling &translation, int32_t fixed, int32_t unknown_id,
                   const Original &original, Attention attention);

// What carry_over() will start with, however this start of a translation goes on. That is nothing
// while a literal may yet have to be inserted among its words.
std::string settled_text(Spelling start, int32_t fixed, int32_t unknown_id,
                         const Original &original);

} // namespace attn

#endif
