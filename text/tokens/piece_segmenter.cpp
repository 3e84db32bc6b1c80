// Cutting text as SentencePiece does. The whole text is one chunk.
#include <unicode/utf8.h>

#include "base/poll.h"
#include "tokens/piece_model.h"
#include "tokens/subwords.h"

namespace attn
{
namespace
{

class PieceNormalizer : public PreTokenizer
{
  public:
    PieceNormalizer(PieceModel::Normalization rules, Lexicon<bool> kept, bool marks_ends)
        : rules(std::move(rules)), kept(std::move(kept)), marks_ends(marks_ends),
          space(this->rules.marks ? word_mark : ' ')
    {
    }

    Chunks split(const Line &line, Opening opening) const override
    {
        Chunks chunks = {rewritten(line), {}};
        Line &text = chunks.line;
        while (rules.folds && !text.empty() && text.back().code == space)
            text.pop_back();
        if (text.empty())
            return chunks;
        bool is_usual = opening == Opening::text || opening == Opening::token;
        int32_t begin = text.front().span.begin;
        int32_t end = text.back().span.end;
        if (opening == Opening::spaced || (is_usual && rules.marks_first && !marks_ends))
            text.insert(text.begin(), {space, {begin, begin}});
        if (rules.marks_first && marks_ends)
            text.push_back({space, {end, end}});
        chunks.close();
        return chunks;
    }

  private:
    // What the text starts with, and what that becomes.
    Charsmap::Match next(std::string_view text) const
    {
        if (const auto *symbol = kept.longest_start(text))
            return {symbol->name.size(), symbol->name};
        Charsmap::Match match = rules.charsmap.longest(text);
        size_t size = 1 + U8_COUNT_TRAIL_BYTES(text[0]);
        return match.size ? match : Charsmap::Match{size, text.substr(0, size)};
    }

    // Returns whether the line now ends in a space. The first character takes the whole span.
    bool append(Line &line, std::string_view text, Span span, bool follows_space) const
    {
        while (rules.folds && follows_space && !text.empty() && text[0] == ' ')
            text.remove_prefix(1);
        for (size_t at = 0; at < text.size(); span.begin = span.end) {
            UChar32 code = 0;
            U8_NEXT_UNSAFE(text, at, code);
            follows_space = code == ' ';
            line.push_back({follows_space ? space : code, span});
        }
        return follows_space;
    }

    Line rewritten(const Line &line) const
    {
        const std::string text = utf8_of(line);
        Line result;
        result.reserve(line.size() + 1);
        bool follows_space = true;
        for (size_t index = 0, at = 0, turn = 0; at < text.size(); poll_at(turn++)) {
            auto [size, replacement] = next(std::string_view(text).substr(at));
            Span span = line[index].span;
            for (size_t end = at + size; at < end; at += U8_LENGTH(line[index].code), index++)
                span.end = line[index].span.end;
            follows_space = append(result, replacement, span, follows_space);
        }
        return result;
    }

    PieceModel::Normalization rules;
    Lexicon<bool> kept; // The user's own symbols, which no rule changes.
    bool marks_ends;
    UChar32 space;
};

Lexicon<bool> user_symbols(const PieceModel &model)
{
    std::vector<Lexicon<bool>::Entry> symbols;
    for (const PieceModel::Entry &entry : model.entries)
        if (entry.type == protobuf::user_defined)
            symbols.push_back({std::string(entry.name), true});
    return Lexicon<bool>(std::move(symbols));
}

bool is_usable(const PieceModel::Entry &entry)
{
    return entry.type == protobuf::normal || entry.type == protobuf::user_defined;
}

std::unique_ptr<Subwords> unigram_of(const PieceModel &model, Sums sums)
{
    std::vector<Unigram::Pieces::Entry> pieces;
    for (const PieceModel::Entry &entry : model.entries) {
        // A user's symbol beats any pieces that spell it, and a longer one a shorter.
        float bonus = 0.1F * static_cast<float>(entry.name.size() - 1);
        if (is_usable(entry))
            pieces.push_back({std::string(entry.name),
                              {entry.type == protobuf::normal ? entry.score : bonus, false}});
    }
    return std::make_unique<Unigram>(Unigram::Pieces(std::move(pieces)), model.lowest_score(),
                                     sums);
}

// A model of characters is one with nothing to join.
std::unique_ptr<Subwords> merges_of(const PieceModel &model)
{
    auto merges = std::make_unique<Merges>();
    for (const PieceModel::Entry &entry : model.entries) {
        if (entry.type == protobuf::unused && model.type == PieceModel::bpe)
            merges->add_unused_piece(std::string(entry.name), -entry.score);
        else if (is_usable(entry) && model.type == PieceModel::bpe)
            merges->add_piece(std::string(entry.name), -entry.score);
        else if (is_usable(entry))
            merges->add_character(std::string(entry.name));
    }
    merges->keep_whole(user_symbols(model));
    return merges;
}

std::unique_ptr<Subwords> words_of(const PieceModel &model)
{
    std::unordered_set<std::string> known;
    for (const PieceModel::Entry &entry : model.entries)
        if (is_usable(entry))
            known.emplace(entry.name);
    return std::make_unique<WholeWords>(std::move(known));
}

} // namespace

Segmenter PieceModel::segmenter(Sums sums) const
{
    Segmenter made;
    made.pre_tokenizer =
        std::make_unique<PieceNormalizer>(normalization, user_symbols(*this), marks_ends);
    if (type == unigram)
        made.subwords = unigram_of(*this, sums);
    else
        made.subwords = type == word ? words_of(*this) : merges_of(*this);
    if (!denormalization.charsmap.empty())
        made.denormalizer =
            std::make_unique<PieceNormalizer>(denormalization, Lexicon<bool>(), false);
    made.falls_back = falls_back;
    made.strips_first_space = normalization.marks_first || normalization.folds;
    made.strips_again = normalization.folds;
    return made;
}

} // namespace attn
