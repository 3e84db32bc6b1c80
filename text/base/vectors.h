#ifndef TEXT_BASE_VECTORS_H
#define TEXT_BASE_VECTORS_H

#include <vector>

namespace attn
{

template <typename Item> void append(std::vector<Item> &all, const std::vector<Item> &more)
{
    all.insert(all.end(), more.begin(), more.end());
}

} // namespace attn

#endif
