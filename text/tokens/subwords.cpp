#include "tokens/subwords.h"

#include <queue>
#include <tuple>
#include <utility>

#include <unicode/utf8.h>

#include "base/poll.h"

namespace attn
{

static size_t character_size(std::string_view text, size_t at)
{
    return 1 + U8_COUNT_TRAIL_BYTES(text[at]);
}

static double rounded(double sum, Sums sums)
{
    return sums == Sums::doubles ? sum : static_cast<float>(sum);
}

Unigram::Unigram(Pieces pieces, double lowest, Sums sums)
    : pieces(std::move(pieces)), unknown_score(rounded(lowest - 10, sums)), sums(sums)
{
}

std::vector<Cut> Unigram::cut(std::string_view chunk, bool markers) const
{
    // The best path to a place in the chunk, by its last piece.
    struct Path {
        double score = 0;
        uint32_t size = 0;
        bool is_unknown = false;
    };
    std::vector<Path> best(chunk.size() + 1);
    for (size_t at = 0, turn = 0; at < chunk.size(); at += character_size(chunk, at)) {
        poll_at(turn++);
        auto offer = [&](size_t size, double score, bool is_unknown) {
            double sum = best[at].score + score;
            double stored = rounded(sum, sums);
            sum = sums == Sums::floats || is_unknown ? stored : sum;
            if (Path &path = best[at + size]; !path.size || sum > path.score)
                path = {stored, static_cast<uint32_t>(size), is_unknown};
        };
        bool is_known = false;
        pieces.starts_of(chunk.substr(at), [&](const Pieces::Entry &piece) {
            if (piece.value.is_special && !markers)
                return;
            is_known = is_known || piece.name.size() == character_size(chunk, at);
            offer(piece.name.size(), piece.value.value, false);
        });
        if (!is_known)
            offer(character_size(chunk, at), unknown_score, true);
    }
    std::vector<Cut> cuts;
    for (size_t end = chunk.size(); end > 0; end -= best[end].size)
        cuts.push_back({end, best[end].is_unknown});
    std::reverse(cuts.begin(), cuts.end());
    return cuts;
}

constexpr char between_pair = '\xff'; // No UTF-8 has it.

void Merges::add_piece(const std::string &name, double rank)
{
    ranks[name] = rank;
}

void Merges::add_unused_piece(const std::string &name, double rank)
{
    add_piece(name, rank);
    unused.insert(name);
}

void Merges::add_pair(std::string_view left, std::string_view right, double rank)
{
    by_pairs = true;
    ranks[(std::string(left) + between_pair).append(right)] = rank;
}

void Merges::add_character(const std::string &name)
{
    by_pairs = true;
    ranks[name] = 0;
}

bool Merges::makes_only(const std::function<bool(const std::string &)> &is_known) const
{
    return std::all_of(ranks.begin(), ranks.end(), [&](const auto &each) {
        std::string name = each.first;
        name.erase(std::remove(name.begin(), name.end(), between_pair), name.end());
        return is_known(name);
    });
}

void Merges::keep_whole(Lexicon<bool> names)
{
    whole = std::move(names);
}

// One chunk's symbols, as a linked list, and a heap of the joins that were possible at some time.
class Merges::Joiner
{
  public:
    Joiner(const Merges &merges, std::string_view chunk) : merges(merges), chunk(chunk)
    {
        for (size_t at = 0; at < chunk.size(); at = symbols.back().end) {
            poll_at(symbols.size());
            const auto *kept = merges.whole.longest_start(chunk.substr(at));
            size_t size = kept ? kept->name.size() : character_size(chunk, at);
            auto index = static_cast<int32_t>(symbols.size());
            symbols.push_back({at, at + size, index - 1, index + 1, kept != nullptr});
            consider(index - 1);
        }
    }

    void join_all()
    {
        for (size_t turn = 0; !joins.empty(); poll_at(turn++)) {
            auto [rank, index, end] = joins.top();
            joins.pop();
            Symbol &left = symbols[index];
            if (!has(left.next) || symbols[left.next].end != end) // One of them has changed.
                continue;
            Symbol &right = symbols[left.next];
            left.end = end;
            left.next = std::exchange(right.next, -1);
            if (has(left.next))
                symbols[left.next].previous = index;
            consider(left.previous);
            consider(index);
        }
    }

    std::vector<Cut> cuts()
    {
        std::vector<Cut> all;
        for (int32_t index = 0; has(index); index = symbols[index].next) {
            poll_at(all.size());
            const Symbol &symbol = symbols[index];
            if (symbol.is_whole)
                all.push_back({symbol.end, false});
            else
                append_parts(all, symbol.begin, symbol.end);
        }
        return all;
    }

  private:
    struct Symbol {
        size_t begin, end;
        int32_t previous, next;
        bool is_whole;
    };
    using Join = std::tuple<double, int32_t, size_t>; // Its rank, its left symbol and its end.

    bool has(int32_t index) const
    {
        return index >= 0 && static_cast<size_t>(index) < symbols.size();
    }

    std::string_view text_of(const Symbol &symbol) const
    {
        return chunk.substr(symbol.begin, symbol.end - symbol.begin);
    }

    void append_parts(std::vector<Cut> &all, size_t begin, size_t end)
    {
        for (ends = {end}; !ends.empty();) {
            key = chunk.substr(begin, ends.back() - begin);
            if (auto found = left_sizes.find(key); found != left_sizes.end()) {
                ends.push_back(begin + found->second);
                continue;
            }
            begin = ends.back();
            ends.pop_back();
            all.push_back(
                {begin, key.size() == character_size(key, 0) && !merges.ranks.count(key)});
        }
    }

    void consider(int32_t index)
    {
        if (!has(index) || !has(symbols[index].next))
            return;
        const Symbol &left = symbols[index];
        const Symbol &right = symbols[left.next];
        if (left.is_whole || right.is_whole)
            return;
        key = text_of(left);
        key.append(merges.by_pairs, between_pair).append(text_of(right));
        auto found = merges.ranks.find(key);
        if (found == merges.ranks.end())
            return;
        joins.emplace(found->second, index, right.end);
        if (!merges.unused.empty() && merges.unused.count(key))
            left_sizes[key] = left.end - left.begin;
    }

    const Merges &merges;
    std::string_view chunk;
    std::vector<Symbol> symbols;
    std::priority_queue<Join, std::vector<Join>, std::greater<>> joins;
    std::unordered_map<std::string, size_t> left_sizes; // How each unused piece was made.
    std::string key;                                    // These two only save allocations.
    std::vector<size_t> ends;
};

std::vector<Cut> Merges::cut(std::string_view chunk, bool /*markers*/) const
{
    Joiner joiner(*this, chunk);
    joiner.join_all();
    return joiner.cuts();
}

std::vector<Cut> WholeWords::cut(std::string_view chunk, bool /*markers*/) const
{
    std::vector<Cut> cuts;
    for (size_t at = 0; at < chunk.size(); at = cuts.back().end) {
        poll_at(cuts.size());
        size_t end = std::min(chunk.find("\u2581", at + 1), chunk.size());
        cuts.push_back({end, !known.count(std::string(chunk.substr(at, end - at)))});
    }
    return cuts;
}

} // namespace attn
