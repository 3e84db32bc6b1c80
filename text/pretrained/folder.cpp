#include "pretrained/folder.h"

#include "base/failure.h"
#include "pretrained.h"

namespace attn
{

std::optional<std::string_view> asset_of(const attn_model *model, const char *name)
{
    size_t size = 0;
    const auto *bytes = static_cast<const char *>(attn_model_asset(model, name, &size));
    return bytes ? std::optional(std::string_view(bytes, size)) : std::nullopt;
}

std::string asset_name(const std::string &file)
{
    return "pretrained." + file;
}

const char *pieces_asset(int32_t side)
{
    return side == ATTN_TEXT_SOURCE ? "source.tokenizer" : "target.tokenizer";
}

static std::string_view contents(const attn_model *model, const char *asset,
                                 const std::string &file)
{
    std::optional<std::string_view> bytes = asset_of(model, asset);
    if (!bytes)
        throw Failure(ATTN_UNSUPPORTED, "the model came without " + file +
                                            ", so it works on token ids only; download that too");
    refuse_lfs_pointer(*bytes, file);
    return *bytes;
}

Folder::Folder(const attn_model *model)
    : model(model), config(json_if_any("tokenizer_config.json")),
      special_tokens(json_if_any("special_tokens_map.json"))
{
}

bool Folder::has(const std::string &file) const
{
    return asset_of(model, asset_name(file).c_str()).has_value();
}

std::string_view Folder::bytes(const std::string &file) const
{
    return contents(model, asset_name(file).c_str(), file);
}

Json Folder::json(const std::string &file) const
{
    return Json::parse(bytes(file), file);
}

Json Folder::json_if_any(const std::string &file) const
{
    return has(file) ? json(file) : Json::object();
}

Json Folder::member_if_any(const std::string &file, std::string_view key) const
{
    return has(file) ? Json::parse_member(bytes(file), file, key) : Json();
}

bool Folder::has_pieces(int32_t side) const
{
    return asset_of(model, pieces_asset(side)).has_value();
}

PieceModel Folder::pieces(int32_t side, const std::string &file) const
{
    PieceModel read(contents(model, pieces_asset(side), file), file);
    if (!read.has_normalization)
        throw Failure(ATTN_BAD_FILE, file + " is cut short; download it again");
    return read;
}

Json Folder::setting(std::string_view key) const
{
    return config[key].is_null() ? special_tokens[key] : config[key];
}

} // namespace attn
