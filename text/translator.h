// A model with its tokenizers and its rules. Nothing changes one once it is made.
#ifndef TEXT_TRANSLATOR_H
#define TEXT_TRANSLATOR_H

#include <array>
#include <optional>

#include <attn/text.h>

#include "pretrained.h"
#include "rules/respelling.h"
#include "rules/sentences.h"
#include "tokens/tokenizer.h"

namespace attn
{

using Model = std::unique_ptr<attn_model, void (*)(attn_model *)>;

} // namespace attn

struct attn_translator {
    explicit attn_translator(const attn_model *model);

    // Fails if the side has none.
    const attn::Tokenizer &tokenizer(int32_t side) const;
    int32_t end_id(int32_t side) const;

    // The characters of some text, as the rules and the tokenizers get them.
    attn::Line read(std::string_view text) const;

    bool attends() const
    {
        return options.score != ATTN_SCORE_NONE;
    }

    attn::Model model;
    attn_model_options options;
    attn::Rules rules;
    attn::Pretrained pretrained;
    attn::Tokenizers tokenizers;
    std::string source_prefix;
    attn::Splitter splitter;
    attn::Respeller respeller;
};

#endif
