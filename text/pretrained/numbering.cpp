#include "pretrained/numbering.h"

#include <algorithm>

#include "base/failure.h"

namespace attn
{

int32_t require_fit(int64_t id, int32_t rows, const std::string &file)
{
    if (id < 0 || id >= rows)
        throw Failure(ATTN_BAD_FILE, file + " has a token with id " + std::to_string(id) +
                                         ", which does not fit the model's vocabulary of " +
                                         std::to_string(rows) + "; is it from another model?");
    return static_cast<int32_t>(id);
}

Numbering::Numbering(const Folder &folder, const TokenizerClass &family, int32_t rows)
    : folder(folder), family(family), listed(folder, family), unknown(folder_name(folder, "<unk>")),
      rows(rows)
{
    for (const char *name : {"<s>", "</s>", "<pad>"})
        controls.push_back(folder_name(folder, name));
}

void Numbering::put(int64_t id, Piece piece, const std::string &file)
{
    if (id < rows || !(piece.is_special() || listed.is_special(piece.name)))
        vocabulary.set(require_fit(id, rows, file), std::move(piece));
    next = std::max(next, std::min<int64_t>(id, rows) + 1);
}

void Numbering::append(Piece piece, const std::string &file)
{
    if (piece.is_special())
        listed.add_special(piece.name);
    put(next, std::move(piece), file);
}

void Numbering::put_all(const Json &ids, Piece (*piece_of)(std::string_view),
                        const std::string &file)
{
    for (const auto &[name, number] : ids.take_members()) {
        auto refuse = [&file, &name = name](const char *cause) {
            throw Failure(ATTN_BAD_FILE, (file + ": '").append(name).append("' ").append(cause));
        };
        if (!number.integer())
            refuse("has an id that is not an integer");
        int64_t id = number.integer().value_or(-1);
        if (id >= 0 && id < vocabulary.size() && !vocabulary[static_cast<int32_t>(id)].name.empty())
            refuse("has the id of another token");
        if (!name.empty())
            put(id, piece_of(name), file);
    }
}

void Numbering::append_special(const std::string &name)
{
    listed.add_special(name);
    if (vocabulary.find(name) < 0)
        put(next, special_piece(name), "");
}

void Numbering::append_first_tokens()
{
    for (const std::string &name : words_in(family.first_tokens))
        append(special_piece(folder_name(folder, name)), "");
    for (int32_t i = 0; i < family.reserved; i++)
        append_special("<unk_" + std::to_string(i + 2) + ">");
}

std::vector<std::string> Numbering::language_tags() const
{
    std::vector<std::string> tags;
    for (const ListedTokens::Entry &each : listed.entries())
        if (family.folder_lists_codes && !code_in(each.token.name, family).empty())
            tags.push_back(each.token.name);
    if (tags.empty())
        for (const std::string &code : words_in(family.codes))
            tags.push_back(family.tag_opening + code + family.tag_closing);
    return tags;
}

std::vector<std::string> Numbering::last_tokens() const
{
    std::vector<std::string> names;
    bool falls = family.sentinels == TokenizerClass::Sentinels::falling;
    for (int64_t i = 0; i < family.sentinel_count && i < rows; i++)
        names.push_back("<extra_id_" + std::to_string(falls ? family.sentinel_count - 1 - i : i) +
                        ">");
    for (const std::string &tag : language_tags())
        names.push_back(tag);
    if (family.ends_with_mask)
        names.push_back(folder_name(folder, "<mask>"));
    return names;
}

void Numbering::append_last_tokens()
{
    auto is_numbered_tag = [&](const ListedTokens::Entry &each) {
        return each.id && !code_in(each.token.name, family).empty();
    };
    if (family.folder_lists_codes &&
        std::any_of(listed.entries().begin(), listed.entries().end(), is_numbered_tag))
        return;
    for (const std::string &name : last_tokens())
        append_special(name);
}

void Numbering::mark_last_tokens()
{
    for (const std::string &name : last_tokens())
        if (has(name))
            listed.add_special(name);
}

// mT5 has its sentinels as ordinary pieces, each after a word mark.
bool Numbering::is_special(const std::string &name) const
{
    return listed.is_special(name) || name.rfind("\u2581<extra_id_", 0) == 0;
}

Piece Numbering::special_piece(const std::string &name) const
{
    bool is_control = !family.writes_added || !code_in(name, family).empty() ||
                      std::count(controls.begin(), controls.end(), name);
    if (is_control)
        return text_piece(name, Piece::Kind::control);
    return text_piece(name, name == unknown ? Piece::Kind::unknown : Piece::Kind::marker);
}

// As in Transformers, a name that the vocabulary has keeps its id, and one with no id comes last.
void Numbering::place_listed(bool reads_bytes, bool has_own_ids)
{
    for (bool is_numbered : {true, false}) {
        for (const auto &[token, given, file] : listed.entries()) {
            if (given && !token.is_special && !has_own_ids)
                require_fit(*given, rows, file);
            if (given.has_value() != is_numbered || file.empty() ||
                vocabulary.find(token.name) >= 0)
                continue;
            int64_t id = given.value_or(next);
            bool is_taken = id >= 0 && id < vocabulary.size() &&
                            !vocabulary[static_cast<int32_t>(id)].name.empty();
            if (has_own_ids && (id >= rows || is_taken))
                continue;
            put(id,
                reads_bytes ? Piece{token.name, token.name, Piece::Kind::text}
                            : text_piece(token.name),
                file);
        }
    }
}

std::shared_ptr<Tokenizer> Numbering::finish(Segmenter segmenter, bool has_own_ids,
                                             bool keeps_spaces)
{
    place_listed(segmenter.reads_bytes, has_own_ids);
    for (int32_t id = 0; id < vocabulary.size(); id++) {
        const std::string &name = vocabulary[id].name;
        if (id != vocabulary.unknown_id() && is_special(name) && vocabulary.find(name) == id)
            vocabulary.set(id, special_piece(name));
    }
    // Transformers runs these classes without the tokenizers library.
    bool is_python = family.files == TokenizerClass::Files::numbered_pieces ||
                     family.files == TokenizerClass::Files::none;
    bool splits_special = folder.setting("split_special_tokens").is_true();
    std::vector<AddedToken> added;
    for (const ListedTokens::Entry &each : listed.entries()) {
        AddedToken token = each.token;
        token.id = vocabulary.find(token.name);
        token.is_normalized = token.is_normalized && !is_python;
        token.strips_as_python = is_python;
        token.is_split = splits_special && (token.is_special || (is_python && !keeps_spaces));
        if (token.id >= 0)
            added.push_back(token);
    }
    vocabulary.fill(rows);
    return std::make_shared<Tokenizer>(std::move(vocabulary), std::move(segmenter),
                                       std::move(added), keeps_spaces);
}

} // namespace attn
