#include "pretrained/listed.h"

#include <charconv>

namespace attn
{

constexpr std::pair<const char *, const char *> roles[] = {
    {"bos_token", "<s>"},     {"eos_token", "</s>"},   {"unk_token", "<unk>"},
    {"sep_token", ""},        {"pad_token", "<pad>"},  {"cls_token", ""},
    {"mask_token", "<mask>"}, {"mask_token_sent", ""},
};

// A token is given as its name, or as an object.
static std::string name_of(const Json &token)
{
    return std::string(token.is_object() ? token["content"].string() : token.string());
}

static AddedToken token_of(const Json &token, bool is_special)
{
    bool is_normalized =
        is_special ? token["normalized"].is_true() : !token["normalized"].is_false();
    return {name_of(token),
            -1,
            is_special,
            is_normalized,
            token["lstrip"].is_true(),
            token["rstrip"].is_true(),
            token["single_word"].is_true()};
}

std::string folder_name(const Folder &folder, const std::string &usual)
{
    for (const auto &[key, name] : roles)
        if (usual == name && !name_of(folder.setting(key)).empty())
            return name_of(folder.setting(key));
    return usual;
}

ListedTokens::ListedTokens(const Folder &folder, const TokenizerClass &family) : family(family)
{
    read_numbered(folder);
    read_named(folder);
    for (const std::string &name : words_in(family.specials))
        add_special(folder_name(folder, name));
    for (Entry &each : all)
        each.token.is_special |= !family.writes_added;
}

ListedTokens::Entry &ListedTokens::entry(const std::string &name)
{
    auto [place, is_new] = places.emplace(name, all.size());
    if (is_new)
        all.push_back({{name, -1, true, false, is_listed(name, family.strip_left),
                        is_listed(name, family.strip_right)}});
    return all[place->second];
}

void ListedTokens::add_special(const std::string &name)
{
    entry(name).token.is_special = true;
}

void ListedTokens::add_numbered(const Json &token, std::optional<int64_t> id, const char *file)
{
    if (!name_of(token).empty())
        entry(name_of(token)) = {token_of(token, token["special"].is_true()), id.value_or(-1),
                                 file};
}

void ListedTokens::add_named(const Json &token)
{
    if (name_of(token).empty())
        return;
    Entry &named = entry(name_of(token));
    if (token.is_object() && named.file != "tokenizer.json" &&
        named.file != "tokenizer_config.json")
        named.token = token_of(token, true);
    else if (named.file == "added_tokens.json")
        named.token.is_normalized = false;
    named.token.is_special = true;
    if (named.file.empty())
        named.file = "special_tokens_map.json";
}

// Later releases of Transformers write the later files, which say more.
void ListedTokens::read_numbered(const Folder &folder)
{
    for (const auto &[name, id] : folder.json_if_any("added_tokens.json").take_members())
        add_numbered(Json::of_string(name), id.integer(), "added_tokens.json");
    for (const Json &token : folder.member_if_any("tokenizer.json", "added_tokens").elements())
        add_numbered(token, token["id"].integer(), "tokenizer.json");
    const char *file = "tokenizer_config.json";
    for (const auto &[key, token] :
         folder.member_if_any(file, "added_tokens_decoder").take_members()) {
        int64_t id = -1;
        (void)std::from_chars(key.data(), key.data() + key.size(), id);
        add_numbered(token, id, file);
    }
}

void ListedTokens::read_named(const Folder &folder)
{
    for (const auto &role : roles)
        add_named(folder.setting(role.first));
    for (const char *file : {"tokenizer_config.json", "special_tokens_map.json"}) {
        for (const char *key : {"additional_special_tokens", "extra_special_tokens"}) {
            Json tokens = folder.member_if_any(file, key);
            for (const Json &token : tokens.elements())
                add_named(token);
            for (const auto &member : tokens.take_members())
                add_named(member.second);
        }
    }
}

bool ListedTokens::is_special(const std::string &name) const
{
    auto found = places.find(name);
    return found != places.end() && all[found->second].token.is_special;
}

} // namespace attn
