// Transformers' `clean_up_tokenization_spaces`: no space before . ? ! , or an English contraction.
#ifndef TEXT_TOKENS_CLEANUP_H
#define TEXT_TOKENS_CLEANUP_H

#include <cstdint>
#include <string_view>
#include <vector>

namespace attn
{

// The places, in order, of the spaces that it takes out. None is before `from`.
std::vector<int32_t> needless_spaces(std::string_view text, int32_t from = 0);

// How much of a text has the same needless spaces whatever follows.
size_t settled_spaces(std::string_view text);

} // namespace attn

#endif
