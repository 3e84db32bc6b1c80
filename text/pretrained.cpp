#include "pretrained.h"

#include <algorithm>
#include <charconv>

#include "base/failure.h"
#include "base/json.h"
#include "tokens/protobuf.h"
#include "tokens/unigram.h"

namespace attn
{
namespace
{

// The core keeps a folder's file under this asset.
std::optional<Json> json_file(const attn_model *model, const std::string &file)
{
    std::optional<std::string_view> bytes = asset_of(model, ("pretrained." + file).c_str());
    if (!bytes)
        return std::nullopt;
    refuse_lfs_pointer(*bytes, file);
    return Json::parse(*bytes, file);
}

[[noreturn]] void refuse_missing(const std::string &file)
{
    throw Failure(ATTN_UNSUPPORTED, "the model came without " + file +
                                        ", so it works on token ids only; download that too");
}

// A model that is cut between two pieces still parses.
std::shared_ptr<Tokenizer> sentencepiece_file(const attn_model *model, const char *asset,
                                              const std::string &file)
{
    std::optional<std::string_view> bytes = asset_of(model, asset);
    if (!bytes)
        refuse_missing(file);
    auto tokenizer = std::make_shared<Tokenizer>(*bytes, file);
    if (!protobuf::has_field(*bytes, protobuf::normalizer_spec))
        throw Failure(ATTN_BAD_FILE, file + " is cut short; download it again");
    return tokenizer;
}

int32_t require_fit(int64_t id, int32_t vocabulary, const std::string &file)
{
    if (id < 0 || id >= vocabulary)
        throw Failure(ATTN_BAD_FILE, file + " has a token with id " + std::to_string(id) +
                                         ", which does not fit the model's vocabulary of " +
                                         std::to_string(vocabulary) +
                                         "; is it from another model?");
    return static_cast<int32_t>(id);
}

void require_end(const Tokenizer &tokenizer, int32_t end_id, const std::string &file)
{
    if (end_id >= tokenizer.size() || tokenizer.name(end_id) != "</s>")
        throw Failure(ATTN_BAD_FILE, file + " does not fit the model, whose end token </s> is " +
                                         std::to_string(end_id) + "; is it from another model?");
}

void add_token(Tokenizer &tokenizer, int32_t id, const Json &token)
{
    std::string name(token["content"].string());
    bool is_new = id >= tokenizer.size() || tokenizer.name(id) != name;
    if (!name.empty() && (is_new || !token["special"].is_true()))
        tokenizer.add_token(id, name, token["special"].is_true());
}

// The sentinels follow the pieces, in reverse, and then come any tokens that a user added.
void add_configured_tokens(Tokenizer &tokenizer, const attn_model *model, int32_t vocabulary)
{
    const std::string file = "tokenizer_config.json";
    Json config = json_file(model, file).value_or(Json());
    int64_t sentinels = config["extra_ids"].integer().value_or(100);
    for (int32_t id = tokenizer.size(); id < vocabulary && sentinels > 0; id++)
        tokenizer.add_token(id, "<extra_id_" + std::to_string(--sentinels) + ">", true);
    for (const auto &[key, token] : config["added_tokens_decoder"].take_members()) {
        int64_t id = -1;
        (void)std::from_chars(key.data(), key.data() + key.size(), id);
        if (!token["special"].is_true() || id < vocabulary)
            add_token(tokenizer, require_fit(id, vocabulary, file), token);
    }
}

std::shared_ptr<Tokenizer> t5_tokenizer(const attn_model *model, const attn_model_options &options)
{
    int32_t vocabulary = options.target_vocabulary;
    std::shared_ptr<Tokenizer> tokenizer;
    std::string file = "spiece.model";
    std::optional<Json> json;
    if (!asset_of(model, "source.tokenizer"))
        json = json_file(model, "tokenizer.json");
    if (json) {
        file = "tokenizer.json";
        tokenizer = std::make_shared<Tokenizer>(unigram_model(*json), file);
    } else {
        tokenizer = sentencepiece_file(model, "source.tokenizer", file);
    }
    require_fit(tokenizer->size() - 1, vocabulary, file);
    require_end(*tokenizer, options.end_id, file);
    if (!json)
        add_configured_tokens(*tokenizer, model, vocabulary);
    for (const Json &token : json.value_or(Json())["added_tokens"].elements())
        add_token(*tokenizer, require_fit(token["id"].integer().value_or(-1), vocabulary, file),
                  token);
    tokenizer->fill(vocabulary);
    return tokenizer;
}

// The tokens' names, by id.
std::vector<std::string> marian_names(const attn_model *model, const std::string &file,
                                      int32_t vocabulary)
{
    std::optional<Json> json = json_file(model, file);
    if (!json)
        refuse_missing(file);
    std::vector<std::string> names(vocabulary);
    for (const auto &[name, number] : json->take_members()) {
        auto refuse = [&file, &name = name](const char *cause) {
            throw Failure(ATTN_BAD_FILE, (file + ": '").append(name).append("' ").append(cause));
        };
        if (!number.integer())
            refuse("has an id that is not an integer");
        std::string &place = names[require_fit(*number.integer(), vocabulary, file)];
        if (!place.empty())
            refuse("has the id of another token");
        place = name;
    }
    return names;
}

std::shared_ptr<Tokenizer> marian_tokenizer(const attn_model *model,
                                            const attn_model_options &options, bool is_target,
                                            const std::string &file,
                                            const std::vector<std::string> &names)
{
    auto tokenizer = is_target ? sentencepiece_file(model, "target.tokenizer", "target.spm")
                               : sentencepiece_file(model, "source.tokenizer", "source.spm");
    if (!std::count(names.begin(), names.end(), tokenizer->name(tokenizer->unknown_id())))
        throw Failure(ATTN_BAD_FILE, file + " is not a vocabulary: it has no <unk>");
    tokenizer->renumber(names);
    require_end(*tokenizer, options.end_id, file);
    for (int32_t id = 0; id < tokenizer->size(); id++)
        if (names[id] == "<pad>" || names[id] == "</s>")
            tokenizer->add_token(id, names[id], true);
    tokenizer->fill(tokenizer->size());
    return tokenizer;
}

Tokenizers marian_tokenizers(const attn_model *model, const attn_model_options &options)
{
    std::string file = "vocab.json";
    std::vector<std::string> names = marian_names(model, file, options.source_vocabulary);
    Tokenizers tokenizers = {marian_tokenizer(model, options, false, file, names)};
    if (asset_of(model, "pretrained.target_vocab.json"))
        file = "target_vocab.json";
    if (file != "vocab.json" || options.target_vocabulary != options.source_vocabulary)
        names = marian_names(model, file, options.target_vocabulary);
    tokenizers[1] = marian_tokenizer(model, options, true, file, names);
    return tokenizers;
}

} // namespace

Family family_of(const attn_model *model)
{
    std::optional<std::string_view> name = asset_of(model, "pretrained.family");
    if (!name)
        return Family::own;
    if (name == "t5" || name == "marian")
        return name == "t5" ? Family::t5 : Family::marian;
    std::string family = name == "bart" ? "BART" : "'" + std::string(*name) + "'";
    throw Failure(ATTN_UNSUPPORTED, "a " + family +
                                        " model works on token ids only, as its tokenizer is not "
                                        "SentencePiece's; give it ids from C or Python");
}

Rules pretrained_rules(Family family)
{
    Rules rules;
    rules.lines = family == Family::marian ? Rules::Lines::sentences : Rules::Lines::paragraphs;
    rules.carries = true;
    return rules;
}

Tokenizers pretrained_tokenizers(const attn_model *model, const attn_model_options &options,
                                 Family family)
{
    if (family == Family::marian)
        return marian_tokenizers(model, options);
    std::shared_ptr<Tokenizer> tokenizer = t5_tokenizer(model, options);
    return {tokenizer, tokenizer};
}

} // namespace attn
