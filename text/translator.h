// A model with its tokenizers and its rules. Nothing changes one once it is made.
#ifndef TEXT_TRANSLATOR_H
#define TEXT_TRANSLATOR_H

#include <array>
#include <atomic>
#include <optional>

#include <attn/text.h>

#include "pretrained.h"
#include "rules/respelling.h"
#include "rules/sentences.h"
#include "tokens/tokenizer.h"

namespace attn
{

using Model = std::unique_ptr<attn_model, void (*)(attn_model *)>;

struct Release {
    void operator()(const attn_translator *translator) const;
};
using Translator = std::unique_ptr<const attn_translator, Release>;

} // namespace attn

struct attn_translator {
    explicit attn_translator(const attn_model *model);

    // A further reference, for a request.
    attn::Translator retain() const;

    // Fails if the side has none.
    const attn::Tokenizer &tokenizer(int32_t side) const;

    // The characters of some text, as the rules and the tokenizers get them.
    attn::Line read(std::string_view text, attn::Span span) const;

    bool attends() const
    {
        return options.score != ATTN_SCORE_NONE;
    }

    attn::Model model;
    attn_model_options options;
    attn::Rules rules;
    attn::Pretrained pretrained;
    std::string source_prefix;
    bool was_trained_here;
    bool glues_prefix; // Whether it was trained with that written onto each source's first word.
    std::array<std::string, 2> stored_languages;
    std::vector<int32_t> repeatable; // The target's digits, marks and spaces, which may repeat.
    attn::Splitter splitter;
    attn::Respeller respeller;
    mutable std::atomic<int64_t> references = 1;
};

#endif
