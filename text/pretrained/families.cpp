#include "pretrained/families.h"

#include <algorithm>

#include "base/failure.h"
#include "pretrained/codes.h"

namespace attn
{
namespace
{

using Files = TokenizerClass::Files;

// MADLAD is a T5 whose pieces include tags.
TokenizerClass t5(const Folder &folder)
{
    TokenizerClass row;
    row.pipeline = {{Rewrite::charsmap}, true};
    row.sentinels = TokenizerClass::Sentinels::falling;
    row.sentinel_count = folder.setting("extra_ids").integer().value_or(100);
    row.has_languages = row.tags_are_text = true;
    row.tag_opening = "<2";
    row.tag_closing = ">";
    row.templates[0] = "$target $ </s>";
    return row;
}

TokenizerClass described(const Folder &folder)
{
    TokenizerClass row = t5(folder);
    row.files = Files::described;
    row.model = "";
    return row;
}

// Transformers saves "extra_ids": 0, and lists the sentinels as added tokens.
TokenizerClass byt5(const Folder &folder)
{
    TokenizerClass row;
    row.files = Files::none;
    row.first_tokens = "<pad> </s> <unk>";
    row.strip_left = row.strip_right = row.specials;
    row.ends_once = true;
    row.sentinels = TokenizerClass::Sentinels::rising;
    row.sentinel_count = folder.setting("extra_ids").integer().value_or(125);
    return row;
}

TokenizerClass pegasus(const Folder &folder)
{
    constexpr int64_t masks_end = 2;
    constexpr int64_t most = 1 << 16;
    TokenizerClass row;
    row.pipeline = {{Rewrite::charsmap, Rewrite::join_lines, Rewrite::fold_spaces}};
    row.first_tokens = "<pad> </s> <mask_1> <mask_2>";
    int64_t offset = folder.setting("offset").integer().value_or(103);
    row.reserved = static_cast<int32_t>(std::clamp(offset, masks_end, most) - masks_end);
    row.replaced = 2;
    row.specials = "</s> <unk> <pad> <mask_1> <mask_2>";
    return row;
}

TokenizerClass marian(const Folder & /*folder*/)
{
    TokenizerClass row;
    row.files = Files::numbered_pieces;
    row.pieces_files[0] = "source.spm";
    row.pieces_files[1] = "target.spm";
    row.has_languages = row.translates = true;
    row.tag_opening = ">>";
    row.tag_closing = "<<";
    row.templates[0] = "$target $ </s>";
    return row;
}

// BART's and CodeT5's.
TokenizerClass roberta(const Folder & /*folder*/)
{
    TokenizerClass row;
    row.files = Files::byte_level;
    row.model = "BPE";
    row.specials = "<s> </s> <unk> <pad> <mask>";
    row.templates[0] = row.templates[1] = "<s> $ </s>";
    return row;
}

TokenizerClass whisper(const Folder &folder)
{
    TokenizerClass row = roberta(folder);
    row.specials = "<|endoftext|>";
    row.writes_added = false;
    row.templates[0] = row.templates[1] = "$";
    return row;
}

// What the multilingual models from fairseq share.
TokenizerClass fairseq(const char *codes)
{
    TokenizerClass row;
    row.pieces_files[0] = row.pieces_files[1] = "sentencepiece.bpe.model";
    row.first_tokens = "<s> <pad> </s> <unk>";
    row.replaced = 3;
    row.codes = codes;
    row.ends_with_mask = row.has_languages = true;
    row.specials = "<s> </s> <unk> <pad> <mask>";
    row.strip_left = "<mask>";
    row.templates[0] = "$source $ </s>";
    row.templates[1] = "$target $ </s>";
    return row;
}

TokenizerClass m2m_100(const Folder &folder)
{
    bool is_wmt = folder.setting("language_codes").string() == "wmt21";
    TokenizerClass row = fairseq(is_wmt ? wmt_21_codes : m2m_100_codes);
    row.files = Files::numbered_pieces;
    row.ends_with_mask = false;
    row.specials = "<s> </s> <unk> <pad>";
    row.tag_opening = row.tag_closing = "__";
    row.translates = row.needs_languages = true;
    return row;
}

TokenizerClass nllb(const Folder &folder)
{
    TokenizerClass row = fairseq(nllb_codes);
    row.model = "BPE";
    row.pipeline = {{Rewrite::charsmap, Rewrite::fold_spaces}};
    row.folder_lists_codes = row.translates = row.needs_languages = true;
    if (folder.setting("legacy_behaviour").is_true())
        row.templates[0] = "$ </s> $source";
    return row;
}

TokenizerClass mbart_50(const Folder & /*folder*/)
{
    TokenizerClass row = fairseq(mbart_50_codes);
    row.pipeline = {{Rewrite::charsmap, Rewrite::strip_right, Rewrite::fold_spaces}};
    row.usual_source = "en_XX";
    return row;
}

TokenizerClass mbart(const Folder & /*folder*/)
{
    TokenizerClass row = fairseq(mbart_codes);
    row.pipeline = {{Rewrite::charsmap, Rewrite::strip_right, Rewrite::fold_to_mark}, true};
    row.templates[0] = "$ </s> $source";
    row.templates[1] = "$ </s>";
    row.usual_source = "en_XX";
    row.starts_from_language = true;
    return row;
}

const struct {
    const char *classes;
    const char *model_types; // Whose folders have this one, unless they name another.
    TokenizerClass (*row)(const Folder &);
} rows[] = {
    {"T5Tokenizer MT5Tokenizer", "t5 mt5", t5},
    {"PreTrainedTokenizer TokenizersBackend", "umt5", described},
    {"ByT5Tokenizer", "", byt5},
    {"PegasusTokenizer", "pegasus", pegasus},
    {"MarianTokenizer", "marian", marian},
    {"RobertaTokenizer BartTokenizer", "bart", roberta},
    {"WhisperTokenizer", "whisper", whisper},
    {"M2M100Tokenizer", "m2m_100", m2m_100},
    {"NllbTokenizer", "", nllb},
    {"MBart50Tokenizer", "", mbart_50},
    {"MBartTokenizer", "mbart", mbart},
};

// As AutoTokenizer chooses, but that only M2M100 has a vocab.json. Empty for the model type's own.
std::string class_name(const Folder &folder, std::string_view model_type)
{
    constexpr std::string_view fast = "Fast";
    std::string name(folder.setting("tokenizer_class").string());
    if (name.empty())
        name = folder.member_if_any("config.json", "tokenizer_class").string();
    if (name.size() > fast.size() && name.substr(name.size() - fast.size()) == fast)
        name.resize(name.size() - fast.size());
    if (name.empty() && model_type == "m2m_100" && !folder.has("vocab.json") &&
        folder.has("tokenizer.json"))
        return "NllbTokenizer";
    return model_type == "umt5" && name == "T5Tokenizer" ? "" : name;
}

} // namespace

TokenizerClass tokenizer_class(const Folder &folder, std::string_view model_type)
{
    std::string name = class_name(folder, model_type);
    for (const auto &each : rows)
        if (name.empty() ? is_listed(model_type, each.model_types) : is_listed(name, each.classes))
            return each.row(folder);
    std::string what = name.empty() ? "the family '" + utf8_of(characters_of(model_type))
                                    : "tokenizer_config.json: the tokenizer_class '" + name;
    throw Failure(ATTN_UNSUPPORTED,
                  what + "' is not supported, so the model works on token ids only");
}

std::vector<std::string> words_in(std::string_view list)
{
    std::vector<std::string> words;
    while (!list.empty()) {
        words.emplace_back(list.substr(0, list.find(' ')));
        list.remove_prefix(std::min(list.size(), words.back().size() + 1));
    }
    return words;
}

bool is_listed(std::string_view word, std::string_view list)
{
    std::vector<std::string> words = words_in(list);
    return std::find(words.begin(), words.end(), word) != words.end();
}

std::string code_in(std::string_view tag, const TokenizerClass &family)
{
    std::string_view opening = family.tag_opening;
    std::string_view closing = family.tag_closing;
    if (!family.has_languages || tag.size() <= opening.size() + closing.size() ||
        tag.substr(0, opening.size()) != opening ||
        tag.substr(tag.size() - closing.size()) != closing)
        return "";
    std::string code(tag.substr(opening.size(), tag.size() - opening.size() - closing.size()));
    bool starts_well = code[0] >= 'a' && code[0] <= 'z';
    return starts_well && (!opening.empty() || code.find('_') != std::string::npos) ? code : "";
}

} // namespace attn
