// What a model needs to read and write text: its tokenizers, the tokens that go around a text, and
// its languages. For a pretrained family, all come from the files of its folder.
#ifndef TEXT_PRETRAINED_H
#define TEXT_PRETRAINED_H

#include <array>
#include <optional>

#include <attn/text.h>

#include "tokens/tokenizer.h"

namespace attn
{

using Tokenizers = std::array<std::shared_ptr<const Tokenizer>, 2>;

// A model's asset, if it has one of this name.
std::optional<std::string_view> asset_of(const attn_model *model, const char *name);

struct Language {
    std::string code;         // As a user gives it: fra, fr, fra_Latn or fr_XX.
    std::string tag;          // As a text has it: >>fra<<, <2fr>, __fr__, fra_Latn or fr_XX.
    std::vector<int32_t> ids; // The tag's, after a lone word mark if the model reads it with one.
};

// By side. Null where there is none.
using LanguagePair = std::array<const Language *, 2>;

// The tokens around one side's text.
struct Frame {
    std::vector<int32_t> before, after;
};

// In a template, these stand for a language's tokens.
constexpr int32_t source_language_slot = -1, target_language_slot = -2;

struct Pretrained {
    std::string family; // Empty for a model that was trained from nothing.
    Tokenizers tokenizers;
    std::array<Frame, 2> templates;    // A target's `after` is the end token alone.
    bool starts_from_language = false; // The target's language replaces the decoder's start token.
    bool translates = false;           // Whatever its prefix and languages.
    bool ends_once = false;            // A text that ends with the end token gets no second.
    bool cleans_up = false;            // In generating; see tokens/cleanup.h.
    bool needs_languages = false; // It cannot work unless each side that has some is given one.
    std::array<std::vector<Language>, 2> languages; // By code.
    std::array<std::string, 2> default_languages;   // The folder's codes, or empty.
    std::string usual_source; // Fills the source's slot in generating, as in Transformers.

    // By its code or its tag, or null.
    const Language *find_language(int32_t side, std::string_view name) const;

    // The same, but a name that is empty or unknown fails, with a list of the codes near it.
    const Language &language(int32_t side, std::string_view name) const;

    // The side's template, filled in. A slot that has no language is left out.
    Frame frame(int32_t side, LanguagePair chosen) const;
};

// Of a model that has the asset pretrained.family.
Pretrained read_pretrained(const attn_model *model, const attn_model_options &options);

} // namespace attn

#endif
