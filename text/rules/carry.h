// Putting a sentence's literals into its translation.
#ifndef TEXT_RULES_CARRY_H
#define TEXT_RULES_CARRY_H

#include "rules/literals.h"
#include "rules/words.h"

namespace attn
{

struct Copy {
    Span source, target;
};

struct Carried {
    std::vector<Copy> copies;
    std::vector<Span> lost;
};

// What the model was given.
struct Original {
    std::string_view text;
    const Tokens &tokens;
    const std::vector<Literal> &literals;
};

// A literal that the model got as an unknown token replaces the unknown token that attends to it.
// Any other goes between the words that attend to its neighbours. Without attention weights, only
// the two ends of the sentence can be found. The first `fixed` bytes stay first.
Carried carry_over(Spelling &translation, int32_t fixed, int32_t unknown_id,
                   const Original &original, Attention attention);

} // namespace attn

#endif
