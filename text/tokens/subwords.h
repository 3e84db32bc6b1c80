// The ways of cutting a chunk into tokens. Each takes time that is near linear in its length.
#ifndef TEXT_TOKENS_SUBWORDS_H
#define TEXT_TOKENS_SUBWORDS_H

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "tokens/lexicon.h"
#include "tokens/segmenter.h"

namespace attn
{

// The likeliest pieces, by Viterbi's algorithm.
class Unigram : public Subwords
{
  public:
    struct Score {
        double value;
        bool is_special;
    };
    using Pieces = Lexicon<Score>;

    // An unknown character scores 10 less than `lowest`.
    Unigram(Pieces pieces, double lowest, Sums sums);
    std::vector<Cut> cut(std::string_view chunk, bool markers) const override;

  private:
    Pieces pieces;
    double unknown_score;
    Sums sums;
};

// Byte-pair encoding: from characters, joins the neighbours of lowest rank, the leftmost first.
class Merges : public Subwords
{
  public:
    // Any two neighbours that spell the piece join.
    void add_piece(const std::string &name, double rank);

    // The same, but unless it joins another, it falls apart again.
    void add_unused_piece(const std::string &name, double rank);

    // Just these two join. A model has either these, with its characters, or pieces.
    void add_pair(std::string_view left, std::string_view right, double rank);
    void add_character(const std::string &name);

    // Whether each pair spells a name that passes the test.
    bool makes_only(const std::function<bool(const std::string &)> &is_known) const;

    // These are cut out first, and join nothing.
    void keep_whole(Lexicon<bool> names);

    std::vector<Cut> cut(std::string_view chunk, bool markers) const override;

  private:
    class Joiner;

    std::unordered_map<std::string, double> ranks;
    std::unordered_set<std::string> unused;
    Lexicon<bool> whole;
    bool by_pairs = false;
};

// A token for each word mark with what follows it.
class WholeWords : public Subwords
{
  public:
    explicit WholeWords(std::unordered_set<std::string> known) : known(std::move(known))
    {
    }
    std::vector<Cut> cut(std::string_view chunk, bool markers) const override;

  private:
    std::unordered_set<std::string> known;
};

} // namespace attn

#endif
