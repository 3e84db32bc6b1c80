// What a call gives back.
#ifndef TEXT_RUN_RESULTS_H
#define TEXT_RUN_RESULTS_H

#include <optional>

#include <attn/text.h>

#include "rules/carry.h"

namespace attn
{

// What goes before a sentence's translation, where that is not left to the scripts on either side.
using Gap = std::optional<std::string>;

// The arrays of an attn_text_result.
struct Result {
    uint32_t flags = 0;
    float score = 0, log_probability = 0;
    Gap gap;
    Spelling target;
    Tokens source;
    std::vector<float> token_scores;
    std::vector<float> weights; // Empty unless they were asked for.
    std::vector<Span> words, source_words;
    std::vector<Link> links;
    std::vector<float> link_weights;
    std::vector<Copy> carried;
    std::vector<Span> respelt, lost;

    // Takes the scores, and with `keeps_weights` the weights.
    void set_scores(const attn_hypothesis &hypothesis, bool keeps_weights);
    void link(const Words &targets, const Words &sources, Attention attention);
    attn_text_result view() const;
};

// What goes between the translation so far and that of a sentence.
std::string_view between(std::string_view before, const Gap &gap, std::string_view after);

// The results of each of a source's sentences, best first.
using Choices = std::vector<const std::vector<Result> *>;

// The `count` ways to take a result from each sentence that score best, but for repeated texts.
std::vector<Result> best_joined(const Choices &sentences, size_t count, bool keeps_weights);

// Each sentence's first, then each one's second, and so on: for samples.
std::vector<Result> joined_by_rank(const Choices &sentences, size_t count, bool keeps_weights);

// Keeps the first of each text, up to `count`. Texts that would look the same count as one.
void drop_repeats(std::vector<Result> &results, size_t count);

} // namespace attn

struct attn_text_results {
    std::vector<std::vector<attn::Result>> items;
};

#endif
