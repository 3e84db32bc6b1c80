// Where in a translation a literal belongs that the model has left no mark of.
#ifndef TEXT_RULES_PLACING_H
#define TEXT_RULES_PLACING_H

#include "rules/edits.h"
#include "rules/words.h"

namespace attn
{

// What the model was given.
struct Original {
    std::string_view text;
    const Tokens &tokens;
    const std::vector<Literal> &literals;
};

// The source's tokens that overlap a span.
Word tokens_at(const Tokens &tokens, Span span);

// Whether any of the literals has words of the sentence on both sides.
bool any_is_inner(const std::vector<const Literal *> &literals, const Original &original);

// A literal goes between the words that attend to its neighbours, and a pair of tags around those
// that attend to its contents. Without weights, each word attends to the one that lies as far
// through the source. Nothing goes before byte `fixed`. Takes quadratic time.
std::vector<Edit> place(const std::vector<const Literal *> &literals, const Spelling &translation,
                        int32_t fixed, const Original &original, Attention attention);

} // namespace attn

#endif
