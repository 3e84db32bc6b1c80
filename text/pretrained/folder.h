// The files of a pretrained folder, which the core keeps as a model's assets.
#ifndef TEXT_PRETRAINED_FOLDER_H
#define TEXT_PRETRAINED_FOLDER_H

#include <attn/model.h>

#include "base/json.h"
#include "tokens/piece_model.h"

namespace attn
{

// In tokenizer_config.json, after a fine-tuning: targets keep their spaces around added tokens.
constexpr const char *keeps_spaces_key = "libattn_keeps_spaces";
constexpr const char *cleans_up_key = "clean_up_tokenization_spaces";

class Folder
{
  public:
    explicit Folder(const attn_model *model);

    bool has(const std::string &file) const;

    // These fail, naming the file, if it is missing or damaged.
    std::string_view bytes(const std::string &file) const;
    Json json(const std::string &file) const;

    // An empty object, or null, if the file is missing.
    Json json_if_any(const std::string &file) const;
    Json member_if_any(const std::string &file, std::string_view key) const;

    // A side's SentencePiece model, which came as `file`.
    bool has_pieces(int32_t side) const;
    PieceModel pieces(int32_t side, const std::string &file) const;

    // Of tokenizer_config.json, or else special_tokens_map.json.
    Json setting(std::string_view key) const;

    const attn_model *const model;

  private:
    Json config, special_tokens;
};

std::string asset_name(const std::string &file);
const char *pieces_asset(int32_t side);

} // namespace attn

#endif
