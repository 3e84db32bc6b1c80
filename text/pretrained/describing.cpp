#include "pretrained/describing.h"

#include <algorithm>

#include "pretrained/description.h"
#include "pretrained/families.h"

namespace attn
{
namespace
{

Json stage(const char *type)
{
    return Json::object().set("type", Json::of_string(type));
}

Json one(const char *key, const Json &member)
{
    return Json::object().set(key, member);
}

Json pair_of(const Json &first, const Json &second)
{
    return Json::array().append(first).append(second);
}

Json normalizer_of(std::string_view charsmap)
{
    Json steps = Json::array();
    if (!charsmap.empty())
        steps.append(
            stage("Precompiled").set("precompiled_charsmap", Json::of_string(to_base64(charsmap))));
    steps.append(stage("Strip")
                     .set("strip_left", Json::of_boolean(true))
                     .set("strip_right", Json::of_boolean(true)));
    steps.append(stage("Replace")
                     .set("pattern", one("Regex", Json::of_string(" {2,}")))
                     .set("content", Json::of_string(" ")));
    return stage("Sequence").set("normalizers", steps);
}

Json metaspace()
{
    return stage("Metaspace")
        .set("replacement", Json::of_string("\u2581"))
        .set("prepend_scheme", Json::of_string("always"));
}

Json post_processor_of(const Frame &frame, const Vocabulary &vocabulary)
{
    Json specials = Json::object();
    auto items_for = [&](std::initializer_list<const char *> texts) {
        Json items = Json::array();
        auto add = [&](const char *kind, std::string_view id) {
            items.append(
                one(kind, one("id", Json::of_string(id)).set("type_id", Json::of_integer(0))));
        };
        auto add_tokens = [&](const std::vector<int32_t> &ids) {
            for (int32_t id : ids) {
                const std::string &name = vocabulary[id].name;
                add("SpecialToken", name);
                specials.set(name, one("id", Json::of_string(name))
                                       .set("ids", Json::array().append(Json::of_integer(id)))
                                       .set("tokens", Json::array().append(Json::of_string(name))));
            }
        };
        add_tokens(frame.before);
        for (const char *text : texts)
            add("Sequence", text);
        add_tokens(frame.after);
        return items;
    };
    return stage("TemplateProcessing")
        .set("single", items_for({"A"}))
        .set("pair", items_for({"A", "B"}))
        .set("special_tokens", specials);
}

Json unigram_of(const std::vector<double> &scores, const Vocabulary &vocabulary)
{
    Json pieces = Json::array();
    for (int32_t id = 0; id < static_cast<int32_t>(scores.size()); id++)
        pieces.append(pair_of(Json::of_string(vocabulary[id].name), Json::of_number(scores[id])));
    return stage("Unigram")
        .set("unk_id", Json::of_integer(vocabulary.unknown_id()))
        .set("vocab", pieces);
}

// SentencePiece joins any two pieces that spell a third, and the earliest such first.
Json bpe_of(int32_t count, const Vocabulary &vocabulary)
{
    auto is_piece = [&](const std::string &name) {
        int32_t id = vocabulary.find(name);
        return id >= 0 && id < count && !vocabulary[id].is_special();
    };
    Json ids = Json::object();
    Json merges = Json::array();
    for (int32_t id = 0; id < count; id++) {
        const std::string &name = vocabulary[id].name;
        ids.set(name, Json::of_integer(id));
        for (size_t at = 1; at < name.size() && !vocabulary[id].is_special(); at++)
            if (is_piece(name.substr(0, at)) && is_piece(name.substr(at)))
                merges.append(
                    pair_of(Json::of_string(name.substr(0, at)), Json::of_string(name.substr(at))));
    }
    return stage("BPE")
        .set("unk_token", Json::of_string(vocabulary[vocabulary.unknown_id()].name))
        .set("fuse_unk", Json::of_boolean(true))
        .set("vocab", ids)
        .set("merges", merges);
}

} // namespace

Json describe_pieces(const Folder &folder, const Pretrained &pretrained)
{
    const TokenizerClass family = tokenizer_class(folder, pretrained.family);
    if (family.files != TokenizerClass::Files::pieces)
        return {};
    const PieceModel pieces = folder.pieces(ATTN_TEXT_SOURCE, family.pieces_files[0]);
    bool merges = std::string_view(family.model) == "BPE";
    if (pieces.type != (merges ? PieceModel::bpe : PieceModel::unigram))
        return {};

    const Vocabulary &vocabulary = pretrained.tokenizers[ATTN_TEXT_SOURCE]->vocabulary();
    std::vector<double> scores;
    for (size_t i = family.replaced; i < pieces.entries.size(); i++) {
        if (int32_t id = vocabulary.find(std::string(pieces.entries[i].name)); id >= 0) {
            scores.resize(std::max<size_t>(scores.size(), id + 1));
            scores[id] = pieces.entries[i].score;
        }
    }
    return one("version", Json::of_string("1.0"))
        .set("normalizer", normalizer_of(pieces.normalization.charsmap_bytes))
        .set("pre_tokenizer", metaspace())
        .set("post_processor",
             post_processor_of(pretrained.frame(ATTN_TEXT_SOURCE, {}), vocabulary))
        .set("decoder", metaspace())
        .set("model", merges ? bpe_of(static_cast<int32_t>(scores.size()), vocabulary)
                             : unigram_of(scores, vocabulary));
}

} // namespace attn
