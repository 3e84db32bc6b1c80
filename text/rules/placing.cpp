#include "rules/placing.h"

#include <algorithm>
#include <numeric>

#include "base/poll.h"

namespace attn
{
namespace
{

using Bond = Literal::Bond;
using Literals = std::vector<const Literal *>;

template <typename Spans, typename SpanOf>
std::pair<size_t, size_t> overlapping(const Spans &all, Span span, SpanOf span_of)
{
    auto first = std::partition_point(
        all.begin(), all.end(), [&](const auto &each) { return span_of(each).end <= span.begin; });
    auto end = std::partition_point(
        first, all.end(), [&](const auto &each) { return span_of(each).begin < span.end; });
    return {first - all.begin(), end - all.begin()};
}

bool is_marks(std::string_view word)
{
    Line line = characters_of(word);
    return std::all_of(line.begin(), line.end(), [](const Character &each) {
        return u_ispunct(each.code) && each.code != '%';
    });
}

// A side's words, with their marks apart.
struct Side {
    Side(std::string_view text, const Tokens &tokens)
        : words(words_of(text, tokens, true)), marks(words.size())
    {
        while (marks && is_marks(words[marks - 1].span.of(text)))
            marks--;
    }

    // The words that a span overlaps, or else the gap that it lies in.
    std::pair<size_t, size_t> at(Span span) const
    {
        return overlapping(words, span, [](const Word &word) { return word.span; });
    }

    // The number of words before a literal, and the first word after it. A token that starts with
    // a space spans whatever was taken out after that space.
    std::pair<size_t, size_t> around(const Literal &literal) const
    {
        auto [before, after] = at(literal.span);
        return {before, after - (after > before && words[after - 1].span.end > literal.span.end)};
    }

    Words words;
    size_t marks; // Where the punctuation starts that ends the words.
};

// Two tags, by their places among the literals.
using Tags = std::pair<size_t, size_t>;

std::vector<Tags> pairs_among(const Literals &literals)
{
    std::vector<Tags> pairs;
    std::vector<size_t> open;
    for (size_t i = 0; i < literals.size(); i++) {
        for (int depth = literals[i]->depth; depth > 0; depth--)
            open.push_back(i);
        for (int depth = literals[i]->depth; depth < 0 && !open.empty(); depth++) {
            pairs.emplace_back(open.back(), i);
            open.pop_back();
        }
    }
    return pairs;
}

// Whether the pairs hold words, and lie within and beside each other as they did.
bool nest_alike(const std::vector<Tags> &pairs, const std::vector<size_t> &gaps)
{
    for (size_t i = 0; i < pairs.size(); i++) {
        poll();
        auto [open, close] = pairs[i];
        if (gaps[open] >= gaps[close])
            return false;
        for (size_t j = 0; j < i; j++) { // These closed earlier.
            size_t first = gaps[pairs[j].first];
            size_t end = gaps[pairs[j].second];
            if (pairs[j].first >= open ? first < gaps[open] || end > gaps[close]
                                       : first < gaps[close] && end > gaps[open])
                return false;
        }
    }
    return true;
}

// Chooses gaps between the translation's words: gap g lies before word g.
class Placer
{
  public:
    Placer(const Spelling &translation, const Original &original, Attention attention)
        : text(translation.text), attention(attention), target(text, translation.tokens),
          source(original.text, original.tokens)
    {
    }

    std::vector<Edit> place(const Literals &literals, int32_t fixed);

  private:
    void weigh();
    double share(size_t word, size_t first, size_t end);
    size_t gap_of(const Literal &literal);
    void enclose(const Literal &open, const Literal &close, size_t &first, size_t &end);
    Edit insertion(const Literal &literal, size_t gap, int32_t earliest) const;
    Span conjunction(const Literal &literal, size_t gap, int32_t earliest);

    std::string_view text;
    Attention attention;
    Side target, source;
    std::vector<float> sums; // [word, n]: its share of attention to the first n source words.
};

void Placer::weigh()
{
    size_t count = source.words.size();
    sums.reserve(target.words.size() * (count + 1));
    for (size_t i = 0; i < target.words.size(); i++) {
        poll();
        size_t diagonal = (2 * i + 1) * count / (2 * target.words.size());
        sums.push_back(0);
        for (size_t j = 0; j < count; j++) {
            double weight = attention.weights ? attention.between(target.words[i], source.words[j])
                                              : j == diagonal;
            sums.push_back(sums.back() + static_cast<float>(weight));
        }
        float all = std::max(sums.back(), 1e-9F);
        std::for_each(sums.data() + i * (count + 1), sums.data() + sums.size(),
                      [all](float &sum) { sum /= all; });
    }
}

// How much of a word's attention goes to the source's words from `first` to `end`.
double Placer::share(size_t word, size_t first, size_t end)
{
    if (sums.empty())
        weigh();
    const float *row = &sums[word * (source.words.size() + 1)];
    return row[end] - row[first];
}

size_t Placer::gap_of(const Literal &literal)
{
    constexpr double loose = 0.25; // What the other neighbour counts, beside one that is bound.
    const Words &words = target.words;
    auto [before, after] = source.around(literal);
    if (before == 0 || words.empty())
        return 0;
    if (after >= source.marks)
        return after == source.words.size() && source.marks < before ? words.size() : target.marks;
    size_t best = 0;
    double most = -1;
    for (size_t gap = 0; gap <= target.marks; gap++) {
        double left = gap ? share(gap - 1, before - 1, before) : 0;
        double right = gap < words.size() ? share(gap, after, after + 1) : 0;
        double weight = left * (literal.bond == Bond::right ? loose : 1) +
                        right * (literal.bond == Bond::left ? loose : 1);
        if (weight > most) {
            best = gap;
            most = weight;
        }
    }
    return best;
}

// The run of words that gains most, where a word gains what it attends to the contents beyond a
// threshold. If none does, that is the one word that comes nearest.
void Placer::enclose(const Literal &open, const Literal &close, size_t &first, size_t &end)
{
    constexpr double threshold = 0.4;
    constexpr double sure = 0.7;
    auto [inside, outside] = std::pair(source.around(open).second, source.around(close).first);
    if (inside >= std::min(outside, source.marks) || (inside == 0 && outside >= source.marks))
        return;
    double most = -1;
    double gain = 0;
    size_t last = outside > source.marks ? target.words.size() : target.marks;
    for (size_t i = 0, start = 0; i < last; i++) {
        if (gain <= 0) {
            start = i;
            gain = 0;
        }
        gain += share(i, inside, outside) - threshold;
        if (gain > most) {
            most = gain;
            first = start;
            end = i + 1;
        }
    }
    // Attention looks ahead, so that of a preposition is on the word after it.
    while (first < end && end - first > outside - inside && share(first, inside, outside) < sure)
        first++;
}

// Spaced as the source has it, where both are scripts with spaces.
Edit Placer::insertion(const Literal &literal, size_t gap, int32_t earliest) const
{
    const Words &words = target.words;
    bool leads = literal.bond == Bond::right && gap < words.size();
    int32_t at = gap && !leads ? words[gap - 1].span.end : 0;
    if (leads)
        at = words[gap].span.begin;
    at = std::max(at, earliest);
    UChar32 before = code_before(text, at);
    UChar32 after = code_at(text, at);
    UChar32 first = code_at(literal.text, 0);
    Edit edit = {{at, at}, &literal};
    bool is_mark = u_ispunct(first) && u_hasBinaryProperty(first, UCHAR_TERMINAL_PUNCTUATION);
    bool stands_apart = literal.space_before || (literal.bond == Bond::none && !is_mark);
    edit.space_before = stands_apart && before && !is_space(before) && !is_unspaced(before) &&
                        !(leads && u_ispunct(before) && literal.depth > 0 &&
                          !u_hasBinaryProperty(before, UCHAR_TERMINAL_PUNCTUATION));
    edit.space_after = !leads && after && !is_space(after) && !is_unspaced(after) &&
                       (is_wordy(after) || (at == 0 && literal.space_after));
    return edit;
}

// The short word beside a gap that an ampersand was translated as, if there is one.
Span Placer::conjunction(const Literal &literal, size_t gap, int32_t earliest)
{
    constexpr size_t longest = 3;
    auto [first, end] = source.at(literal.span);
    Span best;
    double most = 0.15; // A small word attends mostly to what follows it.
    for (size_t i = gap - (gap > 0); i <= gap && i < target.marks; i++) {
        Span span = target.words[i].span;
        Line word = characters_of(text, span);
        bool is_small = std::all_of(word.begin(), word.end(),
                                    [](const Character &each) { return u_islower(each.code); });
        if (is_small && word.size() <= longest && span.begin >= earliest &&
            share(i, first, end) > most) {
            best = span;
            most = share(i, first, end);
        }
    }
    return best;
}

// Pairs of tags change places with their words. If that would cross them, all keep their order.
std::vector<Edit> Placer::place(const Literals &literals, int32_t fixed)
{
    std::vector<size_t> gaps;
    std::vector<size_t> tags;
    // An argument that is one with half of a pair binds the order of the others to the tags'.
    bool is_bound = std::any_of(literals.begin(), literals.end(), [](const Literal *each) {
        return each->is_positional && each->depth;
    });
    for (const Literal *literal : literals) {
        poll();
        if (literal->is_tag || (is_bound && literal->is_positional))
            tags.push_back(gaps.size());
        gaps.push_back(gap_of(*literal));
    }
    std::vector<Tags> pairs = pairs_among(literals);
    for (auto [open, close] : pairs) {
        poll();
        enclose(*literals[open], *literals[close], gaps[open], gaps[close]);
    }
    bool are_free =
        !fixed && !is_bound && tags.size() == 2 * pairs.size() && nest_alike(pairs, gaps);
    std::vector<size_t> ordered(tags.size());
    std::transform(tags.begin(), tags.end(), ordered.begin(), [&](size_t i) { return gaps[i]; });
    std::sort(ordered.begin(), ordered.end());
    for (size_t i = 0; i < tags.size() && !are_free; i++)
        gaps[tags[i]] = ordered[i];

    std::vector<size_t> order(literals.size());
    std::iota(order.begin(), order.end(), 0);
    auto key = [&](size_t i) { return std::pair(gaps[i], !are_free || literals[i]->depth >= 0); };
    std::stable_sort(order.begin(), order.end(),
                     [&](size_t a, size_t b) { return key(a) < key(b); });
    std::vector<Edit> edits;
    for (size_t i : order) {
        int32_t earliest = edits.empty() ? fixed : edits.back().replaced.end;
        const Literal &literal = *literals[i];
        Span word = literal.stand_in == "&" ? conjunction(literal, gaps[i], earliest) : Span();
        edits.push_back(word.empty() ? insertion(literal, gaps[i], earliest)
                                     : Edit{word, &literal});
    }
    return edits;
}

} // namespace

Word tokens_at(const Tokens &tokens, Span span)
{
    auto [first, end] = overlapping(tokens.spans, span, [](Span each) { return each; });
    return {span, first, end};
}

bool any_is_inner(const Literals &literals, const Original &original)
{
    Side source(original.text, original.tokens);
    return std::any_of(literals.begin(), literals.end(), [&](const Literal *literal) {
        size_t after = source.around(*literal).second;
        return after > 0 && after < source.marks;
    });
}

std::vector<Edit> place(const Literals &literals, const Spelling &translation, int32_t fixed,
                        const Original &original, Attention attention)
{
    return Placer(translation, original, attention).place(literals, fixed);
}

} // namespace attn
