#include "tokens/unigram.h"

#include <set>

#include "base/failure.h"
#include "tokens/protobuf.h"

namespace attn
{
namespace
{

[[noreturn]] void refuse(const std::string &what, std::string_view value)
{
    throw Failure(ATTN_UNSUPPORTED, "tokenizer.json: " + what + " '" + std::string(value) +
                                        "' is not supported; put the model's spiece.model beside "
                                        "it, or give token ids");
}

[[noreturn]] void refuse_damage(const std::string &what)
{
    throw Failure(ATTN_BAD_FILE, "tokenizer.json is damaged: " + what);
}

std::string from_base64(std::string_view text)
{
    constexpr std::string_view digits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string bytes;
    uint32_t bits = 0;
    int count = 0;
    for (char digit : text.substr(0, text.find('='))) {
        size_t value = digits.find(digit);
        if (value == std::string_view::npos)
            refuse_damage("precompiled_charsmap is not Base64");
        bits = bits << 6 | value;
        if ((count += 6) >= 8)
            bytes += static_cast<char>(bits >> (count -= 8));
    }
    return bytes;
}

// One step, or those of a sequence.
std::vector<Json> steps_of(const Json &stage, const char *list)
{
    if (stage["type"].string() == "Sequence")
        return stage[list].elements();
    return stage.is_null() ? std::vector<Json>() : std::vector{stage};
}

// SentencePiece itself strips and folds spaces.
std::string normalizer_of(const Json &tokenizer)
{
    std::string table;
    for (const Json &step : steps_of(tokenizer["normalizer"], "normalizers")) {
        std::string_view type = step["type"].string();
        bool folds = type == "Replace" && step["pattern"]["Regex"].string() == " {2,}";
        if (type == "Precompiled")
            table = from_base64(step["precompiled_charsmap"].string());
        else if (type != "Strip" && !folds)
            refuse("the normalizer", type);
    }
    bool marks_words = false;
    bool marks_first = true;
    for (const Json &step : steps_of(tokenizer["pre_tokenizer"], "pretokenizers")) {
        std::string_view type = step["type"].string();
        if (type == "Metaspace" && step["replacement"].string() == "\u2581") {
            marks_words = true;
            marks_first =
                !step["add_prefix_space"].is_false() && step["prepend_scheme"].string() != "never";
        } else if (type != "WhitespaceSplit") {
            refuse("the pre-tokenizer", type);
        }
    }
    if (!marks_words)
        refuse("the pre-tokenizer", "null");
    constexpr int precompiled_charsmap = 2;
    constexpr int add_dummy_prefix = 3;
    return protobuf::bytes_field(precompiled_charsmap, table) +
           protobuf::integer_field(add_dummy_prefix, marks_first);
}

} // namespace

std::string unigram_model(const Json &tokenizer)
{
    Json model = tokenizer["model"];
    std::string_view kind = model["type"].string(); // Early files leave it out.
    if (!kind.empty() && kind != "Unigram")
        refuse("the model", kind);
    if (!model["unk_id"].integer())
        refuse_damage("it has no Unigram model with an unk_id");
    std::set<int64_t> special;
    for (const Json &token : tokenizer["added_tokens"].elements())
        if (token["special"].is_true())
            special.insert(token["id"].integer().value_or(-1));

    bool has_bytes = model["byte_fallback"].is_true();
    std::string bytes;
    int64_t id = 0;
    for (const Json &entry : model["vocab"].elements()) {
        std::vector<Json> pair = entry.elements();
        if (pair.size() != 2 || !pair[1].number())
            refuse_damage("piece " + std::to_string(id) + " is not a name and a score");
        std::string_view name = pair[0].string();
        protobuf::PieceType type = special.count(id) ? protobuf::control : protobuf::normal;
        if (has_bytes && name.size() == sizeof "<0x00>" - 1 && name.substr(0, 3) == "<0x")
            type = protobuf::byte;
        if (id++ == model["unk_id"].integer())
            type = protobuf::unknown;
        bytes += protobuf::piece_field(name, static_cast<float>(*pair[1].number()), type);
    }
    constexpr int byte_fallback = 35;
    return bytes +
           protobuf::bytes_field(protobuf::trainer_spec,
                                 protobuf::integer_field(byte_fallback, has_bytes)) +
           protobuf::bytes_field(protobuf::normalizer_spec, normalizer_of(tokenizer));
}

} // namespace attn
