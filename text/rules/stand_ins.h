// Words that a pretrained model gets in place of markup. It builds its sentence around them, which
// it cannot around a gap, and copies them to where they belong.
#ifndef TEXT_RULES_STAND_INS_H
#define TEXT_RULES_STAND_INS_H

#include "rules/literals.h"
#include "tokens/tokenizer.h"

namespace attn
{

bool can_read_stand_ins(const Tokenizer &tokenizer);

// Replaces the markup that is a word, and leaves the rest in `markup`, at its new places.
std::vector<Literal> put_stand_ins(Line &line, std::vector<Markup> &markup);

// The next copy of a stand-in in a translation, at or after `from`. Empty if there is none.
Span find_stand_in(std::string_view text, std::string_view stand_in, int32_t from);

// Whether a translation can have it only as a copy.
bool is_invented(std::string_view stand_in);

} // namespace attn

#endif
