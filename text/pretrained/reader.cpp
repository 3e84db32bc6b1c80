#include "pretrained/reader.h"

#include "base/failure.h"
#include "pretrained/description.h"
#include "pretrained/numbering.h"
#include "tokens/bytes.h"

namespace attn
{
namespace
{

using Files = TokenizerClass::Files;
using ScoredPieces = std::vector<std::pair<std::string, double>>;

Piece plain_piece(std::string_view name)
{
    return text_piece(name);
}

// A model may write fallback bytes even where Transformers gives it none to read.
Piece piece_or_byte(std::string_view name)
{
    if (int byte = byte_named(name); byte >= 0)
        return {std::string(name), {static_cast<char>(byte)}, Piece::Kind::bytes};
    return text_piece(name);
}

class TokenizerReader
{
  public:
    TokenizerReader(const Folder &folder, const TokenizerClass &family, int32_t side, int32_t rows)
        : folder(folder), family(family), side(side), numbering(folder, family, rows)
    {
    }

    FolderTokenizer read()
    {
        // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): it loses track of unique_ptr.
        Segmenter segmenter = read_files();
        bool keeps_spaces = side == ATTN_TEXT_TARGET && folder.setting(keeps_spaces_key).is_true();
        made.tokenizer =
            numbering.finish(std::move(segmenter), made.file == "target_vocab.json", keeps_spaces);
        if (made.tokenizer->unknown_id() < 0 && !made.tokenizer->reads_bytes())
            throw Failure(ATTN_BAD_FILE, made.file + " is not a vocabulary: it has no <unk>");
        if (described_unknown && described_unknown != made.tokenizer->unknown_id())
            refuse_described("beside another unk_token, the unknown id",
                             std::to_string(*described_unknown));
        return made;
    }

  private:
    // A SentencePiece model loads several times faster than the tokenizer.json made of it.
    Segmenter read_files()
    {
        if (family.files == Files::none)
            return bytes();
        if (family.files == Files::numbered_pieces)
            return numbered_pieces();
        bool prefers_pieces = family.files == Files::pieces && folder.has_pieces(ATTN_TEXT_SOURCE);
        if (folder.has("tokenizer.json") && !prefers_pieces)
            return described();
        return family.files == Files::byte_level ? merges_file() : pieces();
    }

    Segmenter bytes()
    {
        made.file = "ByT5's vocabulary";
        numbering.append_first_tokens();
        for (int byte = 0; byte <= UINT8_MAX; byte++)
            numbering.append(byte_piece(byte), made.file);
        numbering.append_last_tokens();
        return byte_segmenter();
    }

    Segmenter numbered_pieces()
    {
        bool is_separate = side == ATTN_TEXT_TARGET && folder.has("target_vocab.json");
        made.file = is_separate ? "target_vocab.json" : "vocab.json";
        Json ids = folder.json(made.file);
        bool is_shared = std::string_view(family.pieces_files[0]) == family.pieces_files[1];
        PieceModel model =
            folder.pieces(is_shared ? ATTN_TEXT_SOURCE : side, family.pieces_files[side]);
        numbering.put_all(ids, model.falls_back ? piece_or_byte : plain_piece, made.file);
        numbering.append_last_tokens();
        return model.segmenter();
    }

    Segmenter pieces()
    {
        made.file = family.pieces_files[side];
        PieceModel model = folder.pieces(ATTN_TEXT_SOURCE, made.file);
        numbering.append_first_tokens();
        ScoredPieces scored;
        for (size_t i = family.replaced; i < model.entries.size(); i++) {
            numbering.append(model.entries[i].piece(), made.file);
            scored.emplace_back(model.entries[i].name, model.entries[i].score);
        }
        numbering.append_last_tokens();
        bool merges = std::string_view(family.model) == "BPE";
        made.is_library_bpe = model.type == PieceModel::bpe;
        if (family.files == Files::described ||
            model.type != (merges ? PieceModel::bpe : PieceModel::unigram))
            return model.segmenter(); // Transformers would take it for what it is not.
        Segmenter segmenter = metaspace(family.pipeline, std::move(model.normalization.charsmap));
        segmenter.subwords = merges ? merges_by_order(scored) : unigram(scored);
        return segmenter;
    }

    Segmenter merges_file()
    {
        made.file = "vocab.json";
        made.is_library_bpe = true;
        numbering.put_all(folder.json(made.file), byte_level_piece, made.file);
        auto merges = merges_of_characters();
        std::string_view text = folder.bytes("merges.txt");
        for (size_t number = 1; !text.empty(); number++) {
            std::string_view line = text.substr(0, text.find('\n'));
            text.remove_prefix(std::min(text.size(), line.size() + 1));
            line.remove_prefix(number == 1 && code_at(line, 0) == 0xfeff ? sizeof "\ufeff" - 1 : 0);
            line.remove_suffix(!line.empty() && line.back() == '\r');
            if (!line.empty() && line.rfind("#version", 0) != 0 && !add_pair(*merges, line, number))
                throw Failure(ATTN_BAD_FILE, "merges.txt is damaged or cut short: line " +
                                                 std::to_string(number) + " is not a pair");
        }
        return byte_level(std::move(merges), "merges.txt", adds_first_space());
    }

    // Transformers' classes take only the model and the table of normalizations from this file.
    Segmenter described()
    {
        made.file = "tokenizer.json";
        const Description description(folder.json(made.file), family.model);
        made.is_library_bpe = !description.is_unigram();
        if (family.files == Files::described)
            return as_described(description);
        if (family.files == Files::byte_level) {
            (void)description.adds_first_space(); // For its refusals.
            return byte_level(merges(description, byte_level_piece), made.file, adds_first_space());
        }
        return with_model(metaspace(family.pipeline, description.metaspace().second), description);
    }

    Segmenter with_model(Segmenter segmenter, const Description &description)
    {
        if (description.is_unigram()) {
            segmenter.subwords = unigram(description);
        } else {
            segmenter.subwords = checked(merges(description, piece_or_byte), made.file);
            numbering.mark_last_tokens();
        }
        return segmenter;
    }

    Segmenter as_described(const Description &description)
    {
        made.frame = description.frame();
        description.check_decoder();
        Segmenter segmenter = description.is_byte_level() ? described_bytes(description)
                                                          : described_words(description);
        if (!description.is_unigram())
            segmenter.fuses_unknown = description.model["fuse_unk"].is_true();
        return segmenter;
    }

    Segmenter described_bytes(const Description &description)
    {
        bool adds_space = description.adds_first_space();
        std::unique_ptr<Merges> pairs = merges(description, byte_level_piece);
        bool lacks_bytes = lacked_bytes(numbering.so_far()).any();
        if (lacks_bytes && description.model["byte_fallback"].is_true())
            refuse_described("the setting", "byte_fallback");
        if (!lacks_bytes || description.model["unk_token"].is_null())
            return byte_level(std::move(pairs), made.file, adds_space);
        expect_unknown(description);
        return byte_level_segmenter(checked(std::move(pairs), made.file), adds_space, {});
    }

    Segmenter described_words(const Description &description)
    {
        auto [pipeline, charsmap] = description.metaspace();
        if (pipeline.splits_at_white_space && pipeline.prefix == Pipeline::Prefix::first)
            refuse_described("after WhitespaceSplit, the prepend_scheme", "first");
        Segmenter segmenter = with_model(metaspace(pipeline, std::move(charsmap)), description);
        segmenter.falls_back = description.model["byte_fallback"].is_true() && has_byte_pieces();
        if (!segmenter.falls_back)
            expect_unknown(description);
        return segmenter;
    }

    bool has_byte_pieces() const
    {
        int count = 0;
        for (int byte = 0; byte <= UINT8_MAX; byte++)
            count += numbering.has(byte_name(static_cast<char>(byte)));
        if (count > 0 && count <= UINT8_MAX)
            refuse_described("with only some of the bytes, the setting", "byte_fallback");
        return count > 0;
    }

    void expect_unknown(const Description &description)
    {
        const Json &model = description.model;
        described_unknown = description.is_unigram()
                                ? model["unk_id"].integer()
                                : numbering.so_far().find(std::string(model["unk_token"].string()));
        if (described_unknown < 0)
            refuse_described("the model", "BPE without an unk_token");
    }

    bool adds_first_space() const
    {
        return folder.setting("add_prefix_space").is_true();
    }

    static Segmenter metaspace(const Pipeline &pipeline, Charsmap charsmap)
    {
        Segmenter segmenter;
        segmenter.pre_tokenizer = std::make_unique<Metaspace>(pipeline, std::move(charsmap));
        segmenter.strips_first_space = pipeline.prefix != Pipeline::Prefix::never;
        return segmenter;
    }

    Segmenter byte_level(std::unique_ptr<Merges> merges, const std::string &file, bool adds_space)
    {
        return byte_level_segmenter(checked(std::move(merges), file), adds_space,
                                    lacked_bytes(numbering.so_far()));
    }

    std::unique_ptr<Merges> checked(std::unique_ptr<Merges> merges, const std::string &file) const
    {
        if (!merges->makes_only([&](const std::string &name) { return numbering.has(name); }))
            throw Failure(ATTN_BAD_FILE, file + " makes a token that its vocabulary lacks; is it "
                                                "cut short, or from another model?");
        return merges;
    }

    std::unique_ptr<Subwords> unigram(const Description &description)
    {
        ScoredPieces scored = description.scored_pieces();
        int64_t id = 0;
        for (const auto &each : scored) {
            bool is_unknown = id == description.model["unk_id"].integer();
            numbering.put(id++,
                          is_unknown ? text_piece(each.first, Piece::Kind::unknown)
                                     : piece_or_byte(each.first),
                          made.file);
        }
        numbering.mark_last_tokens();
        return unigram(scored);
    }

    std::unique_ptr<Subwords> unigram(const ScoredPieces &scored) const
    {
        std::vector<Unigram::Pieces::Entry> entries;
        double lowest = 0;
        for (const auto &[name, score] : scored) {
            lowest = std::min(lowest, score);
            Unigram::Score value = {score, numbering.is_special(name)};
            if (numbering.has(name) && byte_named(name) < 0)
                entries.push_back({name, value});
        }
        return std::make_unique<Unigram>(Unigram::Pieces(std::move(entries)), lowest,
                                         Sums::doubles);
    }

    std::unique_ptr<Subwords> merges_by_order(const ScoredPieces &scored) const
    {
        auto made_merges = std::make_unique<Merges>();
        for (size_t rank = 0; rank < scored.size(); rank++)
            if (!numbering.is_special(scored[rank].first))
                made_merges->add_piece(scored[rank].first, static_cast<double>(rank));
        return made_merges;
    }

    std::unique_ptr<Merges> merges_of_characters() const
    {
        auto made_merges = std::make_unique<Merges>();
        const Vocabulary &vocabulary = numbering.so_far();
        for (int32_t id = 0; id < vocabulary.size(); id++)
            if (characters_of(vocabulary[id].name).size() == 1)
                made_merges->add_character(vocabulary[id].name);
        return made_merges;
    }

    std::unique_ptr<Merges> merges(const Description &description,
                                   Piece (*piece_of)(std::string_view))
    {
        numbering.put_all(description.model["vocab"], piece_of, made.file);
        std::unique_ptr<Merges> made_merges = merges_of_characters();
        description.add_pairs(*made_merges);
        return made_merges;
    }

    const Folder &folder;
    const TokenizerClass &family;
    int32_t side;
    Numbering numbering;
    FolderTokenizer made;
    std::optional<int64_t> described_unknown; // The id that tokenizer.json gives unknown text.
};

} // namespace

FolderTokenizer read_tokenizer(const Folder &folder, const TokenizerClass &family, int32_t side,
                               int32_t rows)
{
    return TokenizerReader(folder, family, side, rows).read();
}

} // namespace attn
