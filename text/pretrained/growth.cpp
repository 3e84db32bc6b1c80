#include "pretrained/growth.h"

#include <algorithm>
#include <set>

#include "base/failure.h"
#include "pretrained.h"
#include "pretrained/describing.h"
#include "tokens/cleanup.h"

using namespace attn;

struct growth {
    // What one vocabulary lacks. The sets are sorted, so the text's order changes no id.
    struct Needs {
        std::set<std::string> pieces;
        std::set<std::string> raw;   // Added tokens, since a normalizer would make spaces of them.
        std::set<std::string> apart; // In vocab.json, but unknown beside another unknown one.
        int32_t first = 0;
    };

    // A pretrained model's sides share their added tokens.
    Needs &needs(int32_t side)
    {
        return all_needs[is_pretrained ? 0 : side];
    }

    Pretrained pretrained;
    Tokenizers tokenizers;
    std::set<int32_t> added; // The target's added tokens.
    Needs all_needs[2];
    bool is_pretrained = false;
    bool markers = false;
    bool keeps_spaces = false;
    bool is_harmed_by_cleaning = false; // Some target is.
};

namespace
{

void set_asset(attn_model *model, const std::string &name, const std::string &bytes)
{
    check(attn_model_set_asset(model, name.c_str(), bytes.data(), bytes.size()));
}

std::shared_ptr<Tokenizer> own_tokenizer(const attn_model *model, int32_t side)
{
    std::optional<std::string_view> bytes = asset_of(model, pieces_asset(side));
    if (!bytes)
        return nullptr;
    return std::make_shared<Tokenizer>(*bytes, pieces_asset(side));
}

// A model of whole words cannot use characters.
bool has_words(const attn_model *model, int32_t side)
{
    std::optional<std::string_view> bytes = asset_of(model, pieces_asset(side));
    return bytes && PieceModel(*bytes, pieces_asset(side)).type == PieceModel::word;
}

void read_tokenizers(growth &self, const attn_model *model)
{
    attn_model_options options = {};
    options.size = sizeof options;
    check(attn_model_get_options(model, &options));
    self.is_pretrained = asset_of(model, "pretrained.family").has_value();
    if (self.is_pretrained) {
        self.pretrained = read_pretrained(model, options);
        self.tokenizers = self.pretrained.tokenizers;
        const Tokenizer &target = *self.tokenizers[ATTN_TEXT_TARGET];
        for (const AddedToken &token : target.added_tokens())
            if (token.id != target.unknown_id())
                self.added.insert(token.id);
    }
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET}) {
        if (!self.is_pretrained)
            self.tokenizers[side] = own_tokenizer(model, side);
        if (!self.tokenizers[side])
            continue;
        int32_t &first = self.needs(side).first;
        first = std::max(first, self.tokenizers[side]->vocabulary().first_spare());
        if (!self.is_pretrained && has_words(model, side))
            self.tokenizers[side] = nullptr;
    }
}

void note_missing(growth &self, int32_t side, const std::string &name)
{
    if (name[0] == '\0' || is_space(code_at(name, 0)))
        return;
    growth::Needs &needs = self.needs(side);
    (self.tokenizers[side]->vocabulary().find(name) < 0 ? needs.pieces : needs.apart).insert(name);
}

void note_target(growth &self, std::string_view text, const Tokens &tokens)
{
    const Tokenizer &tokenizer = *self.tokenizers[ATTN_TEXT_TARGET];
    for (int32_t id : tokens.ids)
        self.keeps_spaces = self.keeps_spaces || self.added.count(id);
    if (self.pretrained.cleans_up && !self.is_harmed_by_cleaning)
        self.is_harmed_by_cleaning = !needless_spaces(text).empty();
    std::string_view inner = trimmed(text, {0, static_cast<int32_t>(text.size())}).of(text);
    for (const char *space : {"\n", "\t"})
        if (!tokenizer.reads_bytes() && inner.find(space) != std::string_view::npos &&
            tokenizer.vocabulary().find(space) < 0)
            self.needs(ATTN_TEXT_TARGET).raw.insert(space);
}

// Gives a side's SentencePiece model those of the characters that it lacks.
void append_pieces(attn_model *model, int32_t side, std::set<std::string> names)
{
    if (names.empty())
        return;
    const std::string_view old = asset_of(model, pieces_asset(side)).value_or("");
    const PieceModel pieces(old, pieces_asset(side));
    for (const PieceModel::Entry &entry : pieces.entries)
        names.erase(std::string(entry.name));
    std::string bytes(old);
    float score = pieces.lowest_score();
    for (const std::string &name : names)
        if (characters_of(name).size() == 1)
            bytes += protobuf::piece_field(name, score, protobuf::normal);
    set_asset(model, pieces_asset(side), bytes);
}

// Marian's ids are all in vocab.json, so its new characters can be pieces too.
void store_marian(const growth::Needs &needs, attn_model *model, const Folder &folder)
{
    for (const char *file : {"vocab.json", "target_vocab.json"}) {
        if (needs.pieces.empty() || !folder.has(file))
            continue;
        Json ids = folder.json(file);
        int32_t id = needs.first;
        for (const std::string &name : needs.pieces)
            if (int32_t own = id++; ids[name].is_null())
                ids.set(name, Json::of_integer(own));
        set_asset(model, asset_name(file), ids.dump());
    }
    std::set<std::string> names = needs.pieces;
    names.insert(needs.apart.begin(), needs.apart.end());
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET})
        append_pieces(model, side, names);
}

Json described(const AddedToken &token)
{
    return Json::object()
        .set("content", Json::of_string(token.name))
        .set("single_word", Json::of_boolean(token.is_single_word))
        .set("lstrip", Json::of_boolean(token.strips_left))
        .set("rstrip", Json::of_boolean(token.strips_right))
        .set("normalized", Json::of_boolean(token.is_normalized))
        .set("special", Json::of_boolean(token.is_special));
}

// Makes the new characters pieces of tokenizer.json's model, where Transformers reads them as we
// do. Its ids have no gaps, so the added tokens before them become pieces too.
void add_pieces(const Json &model, const Vocabulary &vocabulary, const growth::Needs &needs)
{
    Json pieces = model["vocab"];
    double lowest = 0;
    for (const Json &piece : pieces.elements())
        for (const Json &part : piece.elements())
            lowest = std::min(lowest, part.number().value_or(0));
    std::vector<std::string> names;
    for (auto id = static_cast<int32_t>(pieces.size()); id < needs.first; id++)
        names.push_back(vocabulary[id].name);
    names.insert(names.end(), needs.pieces.begin(), needs.pieces.end());
    for (const std::string &name : names) {
        if (pieces.is_object())
            pieces.set(name, Json::of_integer(static_cast<int64_t>(pieces.size())));
        else
            pieces.append(
                Json::array().append(Json::of_string(name)).append(Json::of_number(lowest)));
    }
}

// Returns whether the pieces went into the file. It then replaces the SentencePiece model.
bool store_description(const growth &self, attn_model *model, const Json &tokenizer)
{
    const growth::Needs &needs = self.all_needs[0];
    if (needs.pieces.empty() || tokenizer["model"]["vocab"].size() == 0)
        return false;
    add_pieces(tokenizer["model"], self.tokenizers[ATTN_TEXT_SOURCE]->vocabulary(), needs);
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET})
        check(attn_model_set_asset(model, pieces_asset(side), nullptr, 0));
    return true;
}

// Null where the pieces are numbered by vocab.json, or need no such file.
Json description_of(const growth &self, const Folder &folder)
{
    if (folder.has("vocab.json"))
        return {};
    if (folder.has("tokenizer.json"))
        return folder.json("tokenizer.json");
    return self.all_needs[0].pieces.empty() ? Json() : describe_pieces(folder, self.pretrained);
}

void stop_cleaning(attn_model *model)
{
    Json config = Folder(model).json_if_any("tokenizer_config.json");
    config.set(cleans_up_key, Json::of_boolean(false));
    set_asset(model, asset_name("tokenizer_config.json"), config.dump());
}

void store_pretrained(const growth &self, attn_model *model)
{
    const growth::Needs &needs = self.all_needs[0];
    const Folder folder(model);
    Json tokenizer = description_of(self, folder);
    bool is_marian = asset_of(model, "pretrained.family") == "marian";
    if (is_marian)
        store_marian(needs, model, folder);
    bool has_pieces = is_marian || store_description(self, model, tokenizer);

    const Tokenizer &source = *self.tokenizers[ATTN_TEXT_SOURCE];
    std::vector<AddedToken> added = source.added_tokens();
    for (const std::string &name : needs.apart)
        if (int32_t known = source.vocabulary().find(name);
            !is_marian && known >= 0 && !self.added.count(known))
            added.push_back({name, known});
    int32_t id = needs.first;
    for (const std::string &name : needs.pieces)
        if (int32_t own = id++; !has_pieces)
            added.push_back({name, own});
    for (const std::string &name : needs.raw)
        added.push_back({name, id++});
    std::sort(added.begin(), added.end(),
              [](const AddedToken &a, const AddedToken &b) { return a.id < b.id; });

    Json by_id = Json::object();
    Json list = Json::array();
    for (const AddedToken &token : added) {
        by_id.set(std::to_string(token.id), described(token));
        list.append(described(token).set("id", Json::of_integer(token.id)));
    }
    Json config = folder.json_if_any("tokenizer_config.json");
    config.set("added_tokens_decoder", by_id).set(keeps_spaces_key, Json::of_boolean(true));
    set_asset(model, asset_name("tokenizer_config.json"), config.dump());
    if (tokenizer.is_object())
        set_asset(model, asset_name("tokenizer.json"), tokenizer.set("added_tokens", list).dump());
}

} // namespace

attn_status growth_create(const attn_model *model, bool markers, growth **made)
{
    return guarded([&] {
        auto self = std::make_unique<growth>();
        self->markers = markers;
        read_tokenizers(*self, model);
        *made = self.release();
    });
}

void growth_free(growth *self)
{
    delete self;
}

attn_status growth_add(growth *self, int32_t side, const char *bytes, size_t size)
{
    return guarded([&] {
        std::string_view text(bytes, size);
        if (!self->tokenizers[side])
            return;
        std::vector<std::string> missing;
        Tokens tokens =
            self->tokenizers[side]->encode(characters_of(text), self->markers, &missing);
        for (const std::string &name : missing)
            note_missing(*self, side, name);
        if (self->is_pretrained && side == ATTN_TEXT_TARGET)
            note_target(*self, text, tokens);
    });
}

void growth_ids(const growth *self, int32_t side, int32_t *first, int32_t *count)
{
    const growth::Needs &needs = self->all_needs[self->is_pretrained ? 0 : side];
    *first = needs.first;
    *count = static_cast<int32_t>(needs.pieces.size() + needs.raw.size());
}

attn_status growth_store(const growth *self, attn_model *model)
{
    return guarded([&] {
        const growth::Needs &needs = self->all_needs[0];
        if (!self->is_pretrained)
            for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET})
                append_pieces(model, side, self->all_needs[side].pieces);
        else if (self->keeps_spaces || needs.pieces.size() + needs.raw.size() + needs.apart.size())
            store_pretrained(*self, model);
        if (self->is_harmed_by_cleaning)
            stop_cleaning(model);
    });
}
