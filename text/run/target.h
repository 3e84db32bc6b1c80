// A translation on its way out: spelled, with its sentence's literals, and linked.
#ifndef TEXT_RUN_TARGET_H
#define TEXT_RUN_TARGET_H

#include "run/source.h"

namespace attn
{

// A sentence to translate, and what has come of it.
struct Job {
    int32_t item;
    Sentence sentence;
    std::vector<int32_t> forced; // The tokens that it must start with.
    Spelling prefix;             // Their text, if they were given as text.
    std::vector<Result> results; // Best first.
    bool is_done = false;
};

// The start that the caller wants, as text that its tokens' spans cover.
Spelling read_prefix(const attn_translator &translator, std::string_view text);

// A forced prefix comes out as it was given, even where the tokenizer does not know it.
Spelling spell(const Call &call, const Job &job, const int32_t *ids, size_t count,
               bool more_may_come);

// `hypothesis` is NULL for a sentence that the model does not get.
Result result_of(const Call &call, const Job &job, const attn_hypothesis *hypothesis,
                 bool keeps_weights);

} // namespace attn

#endif
