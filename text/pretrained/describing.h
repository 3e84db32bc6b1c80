// The tokenizer.json of a folder that has only a SentencePiece model. Transformers numbers the
// sentinels and languages after that model's pieces, so only this file can take further ones.
#ifndef TEXT_PRETRAINED_DESCRIBING_H
#define TEXT_PRETRAINED_DESCRIBING_H

#include "pretrained.h"
#include "pretrained/folder.h"

namespace attn
{

// It has the ids up to the model's last piece, and no added tokens yet. Null for a class that
// would not read it as it reads the model.
Json describe_pieces(const Folder &folder, const Pretrained &pretrained);

} // namespace attn

#endif
