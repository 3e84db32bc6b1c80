// The tokenizers and rules of the pretrained families, from the files of their folders.
#ifndef TEXT_PRETRAINED_H
#define TEXT_PRETRAINED_H

#include "translator.h"

namespace attn
{

// Fails for a family that has no text.
Family family_of(const attn_model *model);

Rules pretrained_rules(Family family);

Tokenizers pretrained_tokenizers(const attn_model *model, const attn_model_options &options,
                                 Family family);

} // namespace attn

#endif
