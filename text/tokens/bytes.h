// The segmenters that read UTF-8's bytes, and so know every character. A token's name has a
// character for each of its bytes.
#ifndef TEXT_TOKENS_BYTES_H
#define TEXT_TOKENS_BYTES_H

#include "tokens/subwords.h"
#include "tokens/vocabulary.h"

namespace attn
{

// GPT-2's byte-level BPE, as BART, CodeT5 and Whisper have it.
Segmenter byte_level_segmenter(std::unique_ptr<Merges> merges, bool adds_first_space);
Piece byte_level_piece(std::string_view name);

// ByT5's, with a token for each byte.
Segmenter byte_segmenter();
Piece byte_piece(unsigned char byte);

} // namespace attn

#endif
