// Given pairs on their way through a model: text as it is, with no rule but the normalization.
#ifndef TEXT_RUN_PAIRS_H
#define TEXT_RUN_PAIRS_H

#include <functional>

#include "run/call.h"
#include "run/limits.h"

namespace attn
{

struct Pair {
    Result result;              // It has no tokens if it is not to be run.
    std::array<Words, 2> words; // By side.
};

// Empty if that span is all white space.
Line whole_line(const attn_translator &translator, std::string_view text, Span span);

// With `by_words`, each word is tokenized alone.
std::vector<Pair> read_pairs(const Call &call, bool by_words);

// A source's and a target's ids.
using Ids = std::array<const std::vector<int32_t> *, 2>;

// Scores them in batches, and shows `take` each one's place and result.
void score_ids(const Call &call, const std::vector<Ids> &all,
               const std::function<void(size_t, const attn_hypothesis &)> &take);

// Gives the pairs their scores, and with `links` each word's heaviest link.
void score_pairs(const Call &call, std::vector<Pair> &pairs, bool links);

attn_text_results results_of(std::vector<Pair> pairs);

} // namespace attn

#endif
