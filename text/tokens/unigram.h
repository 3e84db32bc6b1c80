// A tokenizer.json that holds a SentencePiece Unigram model, turned back into one.
#ifndef TEXT_TOKENS_UNIGRAM_H
#define TEXT_TOKENS_UNIGRAM_H

#include "base/json.h"

namespace attn
{

// Fails for anything that SentencePiece would not tokenize alike.
std::string unigram_model(const Json &tokenizer);

} // namespace attn

#endif
