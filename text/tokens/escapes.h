// SentencePiece takes some text for its own: the word mark, the mark of a rare character, and in
// training the names of special tokens. The default recipe's tokenizers get stand-ins for these.
// Each is white space, which normalized text no longer has, so no text is mistaken for one.
#ifndef TEXT_TOKENS_ESCAPES_H
#define TEXT_TOKENS_ESCAPES_H

#include "base/unicode.h"

namespace attn
{

// Of a normalized line.
Line escaped(Line line);

// Any other white space becomes a space, so that a model cannot break a line.
UChar32 unescaped(UChar32 code);

} // namespace attn

#endif
