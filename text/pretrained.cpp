#include "pretrained.h"

#include <algorithm>

#include "base/failure.h"
#include "pretrained/numbering.h"
#include "pretrained/reader.h"

namespace attn
{
namespace
{

[[noreturn]] void refuse_misfit(const std::string &file, const std::string &cause)
{
    throw Failure(ATTN_BAD_FILE,
                  file + " does not fit the model, " + cause + "; is it from another model?");
}

Frame class_template(const Folder &folder, const char *words, const FolderTokenizer &side)
{
    Frame frame;
    std::vector<int32_t> *ids = &frame.before;
    for (const std::string &word : words_in(words)) {
        int32_t id = side.tokenizer->vocabulary().find(folder_name(folder, word));
        if (word == "$")
            ids = &frame.after;
        else if (word[0] == '$')
            ids->push_back(word == "$source" ? source_language_slot : target_language_slot);
        else if (id >= 0)
            ids->push_back(id);
        else
            refuse_misfit(side.file, "as it has no " + folder_name(folder, word));
    }
    return frame;
}

Frame template_of(const Folder &folder, const TokenizerClass &family, int32_t side,
                  const FolderTokenizer &read, int32_t end_id)
{
    if (!read.frame) {
        Frame frame = class_template(folder, family.templates[side], read);
        if (side == ATTN_TEXT_TARGET && !frame.after.empty() && frame.after[0] != end_id)
            refuse_misfit(read.file, "whose end token </s> is " + std::to_string(end_id));
        return frame;
    }
    Frame frame = *read.frame;
    for (const std::vector<int32_t> *ids : {&frame.before, &frame.after})
        for (int32_t id : *ids)
            require_fit(id, read.tokenizer->size(), read.file);
    if (side == ATTN_TEXT_SOURCE)
        frame.before.push_back(target_language_slot);
    else
        frame.after = {end_id};
    return frame;
}

std::vector<Language> languages_of(const Tokenizer &tokenizer, const TokenizerClass &family)
{
    std::vector<Language> languages;
    for (int32_t id = 0; id < tokenizer.vocabulary().first_spare(); id++) {
        const Piece &piece = tokenizer.vocabulary()[id];
        Language language = {code_in(piece.name, family), piece.name, {id}};
        if (language.code.empty() || !(piece.is_special() || *family.tag_opening))
            continue;
        if (family.tags_are_text)
            language.ids = tokenizer.encode(characters_of(piece.name), true).ids;
        if (!language.ids.empty() && language.ids.back() == id)
            languages.push_back(language);
    }
    std::sort(languages.begin(), languages.end(),
              [](const Language &a, const Language &b) { return a.code < b.code; });
    return languages;
}

bool has_slot(const Frame &frame, int32_t slot)
{
    return std::count(frame.before.begin(), frame.before.end(), slot) ||
           std::count(frame.after.begin(), frame.after.end(), slot);
}

// The language whose token the folder's search settings force, or start from.
std::string searched_language(const Pretrained &text, const attn_model *model, int32_t start_id)
{
    std::optional<int64_t> id = start_id;
    if (!text.starts_from_language) {
        std::string_view settings = asset_of(model, "search.settings").value_or("{}");
        id = Json::parse_member(settings, "search.settings", "forced_bos_token_id").integer();
    }
    for (const Language &language : text.languages[ATTN_TEXT_TARGET])
        if (language.ids.back() == id)
            return language.code;
    return "";
}

void read_languages(Pretrained &text, const Folder &folder, const TokenizerClass &family,
                    int32_t start_id)
{
    text.languages[ATTN_TEXT_TARGET] = languages_of(*text.tokenizers[ATTN_TEXT_SOURCE], family);
    if (!has_slot(text.templates[ATTN_TEXT_SOURCE], source_language_slot))
        return;
    text.languages[ATTN_TEXT_SOURCE] = text.languages[ATTN_TEXT_TARGET];
    const char *const keys[] = {"src_lang", "tgt_lang"};
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET})
        if (const Language *found = text.find_language(side, folder.setting(keys[side]).string()))
            text.default_languages[side] = found->code;
    if (std::string code = searched_language(text, folder.model, start_id); !code.empty())
        text.default_languages[ATTN_TEXT_TARGET] = code;
}

bool sides_differ(const Folder &folder, const TokenizerClass &family,
                  const attn_model_options &options)
{
    return std::string_view(family.pieces_files[0]) != family.pieces_files[1] ||
           options.source_vocabulary != options.target_vocabulary ||
           folder.setting(keeps_spaces_key).is_true();
}

// Transformers spares a BPE model of the tokenizers library, unless it is told twice.
bool cleans_up(const Folder &folder, const FolderTokenizer &target)
{
    const char *insisting =
        "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output";
    return folder.setting(cleans_up_key).is_true() &&
           (!target.is_library_bpe || folder.setting(insisting).is_true());
}

} // namespace

Pretrained read_pretrained(const attn_model *model, const attn_model_options &options)
{
    Pretrained text;
    text.family = asset_of(model, "pretrained.family").value_or("");
    const Folder folder(model);
    const TokenizerClass family = tokenizer_class(folder, text.family);
    FolderTokenizer read[2];
    read[0] = read_tokenizer(folder, family, ATTN_TEXT_SOURCE, options.source_vocabulary);
    read[1] = sides_differ(folder, family, options)
                  ? read_tokenizer(folder, family, ATTN_TEXT_TARGET, options.target_vocabulary)
                  : read[0];
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET}) {
        text.tokenizers[side] = read[side].tokenizer;
        text.templates[side] = template_of(folder, family, side, read[side], options.end_id);
    }
    text.starts_from_language = family.starts_from_language;
    text.ends_once = family.ends_once;
    text.cleans_up = cleans_up(folder, read[ATTN_TEXT_TARGET]);
    text.needs_languages = family.needs_languages;
    text.usual_source = family.usual_source;
    read_languages(text, folder, family, options.start_id);
    // Only its tags tell MADLAD from a T5.
    bool is_madlad = text.family == "t5" && text.languages[ATTN_TEXT_TARGET].size() > 1;
    text.translates = family.translates || is_madlad;
    return text;
}

} // namespace attn
