// A translation on its way out: spelled, with its sentence's literals, and linked.
#ifndef TEXT_RUN_TARGET_H
#define TEXT_RUN_TARGET_H

#include "run/plan.h"
#include "run/results.h"
#include "run/source.h"

namespace attn
{

// A sentence to translate, and what has come of it.
struct Job {
    Sentence sentence;
    std::vector<int32_t> prompt, forced; // The tokens that it must start with, in that order.
    Spelling prefix;                     // The second's text, if they were given as text.
    int32_t beam = 0;
    std::vector<Result> results; // Best first.
    bool is_done = false;

    // The results hold all that is still needed of the sentence.
    void finish(std::vector<Result> final)
    {
        results = std::move(final);
        sentence = {};
        is_done = true;
    }
};

Gap gap_before(const Sentence &sentence);

// The start that the caller wants, as text that its tokens' spans cover.
Spelling read_prefix(const Plan &plan, std::string_view text);

// What a result's text is sure to start with, if its tokens start with these.
std::string sure_text(const Plan &plan, std::string_view source, const Job &job, const int32_t *ids,
                      size_t count);

// `hypothesis` is NULL for a sentence that the model does not get.
Result result_of(const Plan &plan, std::string_view source, const Job &job,
                 const attn_hypothesis *hypothesis, bool keeps_weights);

} // namespace attn

#endif
