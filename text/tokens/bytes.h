// The segmenters that read UTF-8's bytes, and so know every character. A token's name has a
// character for each of its bytes.
#ifndef TEXT_TOKENS_BYTES_H
#define TEXT_TOKENS_BYTES_H

#include <bitset>

#include "tokens/subwords.h"
#include "tokens/vocabulary.h"

namespace attn
{

using ByteSet = std::bitset<UINT8_MAX + 1>;

// Those for which a byte-level vocabulary has no token.
ByteSet lacked_bytes(const Vocabulary &vocabulary);

// GPT-2's byte-level BPE, as BART, CodeT5 and Whisper have it.
Segmenter byte_level_segmenter(std::unique_ptr<Merges> merges, bool adds_first_space,
                               const ByteSet &dropped);
Piece byte_level_piece(std::string_view name);

// ByT5's, with a token for each byte.
Segmenter byte_segmenter();
Piece byte_piece(unsigned char byte);

} // namespace attn

#endif
