// Changes to a translation's text, which keep its tokens' spans true.
#ifndef TEXT_RULES_EDITS_H
#define TEXT_RULES_EDITS_H

#include "rules/literals.h"
#include "tokens/tokenizer.h"

namespace attn
{

// A literal in place of a span of the translation, which is empty for an insertion.
struct Edit {
    Span replaced;
    const Literal *literal; // NULL takes the span out.
    bool space_before = false, space_after = false;
};

struct Copy {
    Span source, target;
};

// An unknown token has no text. While edits are planned it has a letter, so as to be part of a
// word.
void show_unknown(Spelling &translation, int32_t fixed, int32_t unknown_id);

// Takes out the bytes at these places, which are in order.
void erase_bytes(Spelling &translation, std::vector<Copy> &copies,
                 const std::vector<int32_t> &places);

// The edits are in order. A token that starts with the space before an insertion loses that space.
std::vector<Copy> make_edits(const std::vector<Edit> &edits, Spelling &translation);

} // namespace attn

#endif
