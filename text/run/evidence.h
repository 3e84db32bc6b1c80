// Weighing what speaks for a link between two words: what two models say, and the spelling.
#ifndef TEXT_RUN_EVIDENCE_H
#define TEXT_RUN_EVIDENCE_H

#include "run/pairs.h"
#include "run/paths.h"

namespace attn
{

// One model's call, and every item's words as that model gets them.
struct Direction {
    const Call &call;
    const std::vector<Pair> &pairs;
};

// For each of these items, the confidence of every link, with a row for each target word.
std::vector<Grid> link_confidences(const Direction &forward, const Direction &reverse,
                                   const std::vector<int32_t> &items);

} // namespace attn

#endif
