// What each of Transformers' tokenizer classes does, as data.
#ifndef TEXT_PRETRAINED_FAMILIES_H
#define TEXT_PRETRAINED_FAMILIES_H

#include "pretrained/folder.h"
#include "tokens/metaspace.h"

namespace attn
{

// Its lists are words with spaces between them.
struct TokenizerClass {
    enum class Files : uint8_t {
        pieces,          // A SentencePiece model, or else tokenizer.json, with `pipeline`.
        numbered_pieces, // A SentencePiece model, run as such, and vocab.json for the ids.
        byte_level,      // tokenizer.json, or else vocab.json with merges.txt.
        none,            // A token for each byte.
        described        // All that tokenizer.json says, or else a SentencePiece model as such.
    };
    enum class Sentinels : uint8_t {
        none,
        falling, // They follow the pieces, and <extra_id_0> is the last.
        rising
    };

    Files files = Files::pieces;
    const char *model = "Unigram"; // tokenizer.json's, or empty for either.
    const char *pieces_files[2] = {"spiece.model", "spiece.model"};
    Pipeline pipeline;

    // From a SentencePiece model, the ids are: `first_tokens` and the reserved <unk_2> and so on,
    // in place of its first `replaced` pieces; its others; the sentinels; the languages; the mask.
    std::string first_tokens;
    int32_t reserved = 0;
    size_t replaced = 0;
    Sentinels sentinels = Sentinels::none;
    int64_t sentinel_count = 0;
    const char *codes = "";
    bool ends_with_mask = false;
    bool folder_lists_codes = false; // If it names any, those replace `codes`.

    const char *specials = "</s> <unk> <pad>";
    const char *strip_left = "", *strip_right = ""; // Specials that take the spaces beside them.
    bool writes_added = true;                       // Or else they are all control tokens.

    // A language's tag is its code between these. With neither, it is a special token with a "_".
    bool has_languages = false;
    const char *tag_opening = "", *tag_closing = "";
    bool tags_are_text = false; // The segmenter finds them, and they need not be special.

    // "$" is the text, and "$source" and "$target" are those languages.
    const char *templates[2] = {"$ </s>", "$ </s>"};
    const char *usual_source = ""; // Transformers' default, for generating.
    bool starts_from_language = false;
    bool ends_once = false;
    bool translates = false;
    bool needs_languages = false;
};

// Fails for a class that is not supported.
TokenizerClass tokenizer_class(const Folder &folder, std::string_view model_type);

std::vector<std::string> words_in(std::string_view list);
bool is_listed(std::string_view word, std::string_view list);

// The code in a language's tag, or nothing.
std::string code_in(std::string_view tag, const TokenizerClass &family);

} // namespace attn

#endif
