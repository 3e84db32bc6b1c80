#include "rules/carry.h"

#include <algorithm>

namespace attn
{
namespace
{

using Bond = Literal::Bond;

constexpr size_t nowhere = SIZE_MAX;

// Some text in place of a span of the translation, which is empty for an insertion.
struct Edit {
    Span replaced;
    const Literal *literal;
    bool space_before = false, space_after = false;
};

// The source's words or tokens that lie within a span, or touch it.
template <typename Spans, typename SpanOf>
std::pair<size_t, size_t> overlapping(const Spans &all, Span span, SpanOf span_of)
{
    auto first = std::partition_point(
        all.begin(), all.end(), [&](const auto &each) { return span_of(each).end <= span.begin; });
    auto end = std::partition_point(
        first, all.end(), [&](const auto &each) { return span_of(each).begin < span.end; });
    return {first - all.begin(), end - all.begin()};
}

// Pairs the translation's unknown tokens with literals, and takes those off `waiting`.
void fill_unknown(std::vector<Edit> &edits, std::vector<const Literal *> &waiting,
                  const Tokens &tokens, int32_t fixed, int32_t unknown_id, const Original &original,
                  Attention attention)
{
    for (size_t row = 0; row < tokens.size() && attention.weights; row++) {
        if (tokens.ids[row] != unknown_id || tokens.spans[row].end <= fixed)
            continue;
        auto best = waiting.end();
        double most = 0;
        for (auto each = waiting.begin(); each != waiting.end(); ++each) {
            auto [first, end] =
                overlapping(original.tokens.spans, (*each)->span, [](Span span) { return span; });
            if (double weight = attention.between({{}, row, row + 1}, {{}, first, end});
                weight > most) {
                best = each;
                most = weight;
            }
        }
        if (best == waiting.end())
            continue;
        edits.push_back({tokens.spans[row], *best});
        waiting.erase(best);
    }
}

// Chooses gaps between the translation's words: gap g lies before word g.
class Placer
{
  public:
    Placer(const Spelling &translation, const Original &original, Attention attention)
        : text(translation.text), source_text(original.text), attention(attention),
          words(words_of(translation.text, translation.tokens, true)),
          sources(words_of(original.text, original.tokens, true))
    {
    }

    std::vector<size_t> gaps_of(const std::vector<const Literal *> &literals) const;
    Edit insertion(const Literal &literal, size_t gap, int32_t earliest) const;

  private:
    std::pair<size_t, size_t> sources_at(Span span) const
    {
        return overlapping(sources, span, [](const Word &word) { return word.span; });
    }
    size_t gap_of(const Literal &literal) const;
    void enclose(const Literal &open, const Literal &close, size_t &first, size_t &end) const;

    std::string_view text, source_text;
    Attention attention;
    Words words, sources;
};

// Where the run of punctuation starts that ends the words.
size_t final_marks(std::string_view text, const Words &words)
{
    size_t first = words.size();
    while (first && u_ispunct(code_at(text, words[first - 1].span.begin)) &&
           u_ispunct(code_before(text, words[first - 1].span.end)))
        first--;
    return first;
}

size_t Placer::gap_of(const Literal &literal) const
{
    constexpr double loose = 0.25; // What the other neighbour counts, beside one that is bound.
    auto [before, after] = sources_at(literal.span);
    size_t last = final_marks(source_text, sources);
    if (before == 0 || words.empty())
        return 0;
    if (after >= last)
        return after == sources.size() && last < before ? words.size() : final_marks(text, words);
    if (!attention.weights)
        return nowhere;
    size_t best = 0;
    double most = -1;
    for (size_t gap = 0; gap <= final_marks(text, words); gap++) {
        double left = gap ? attention.between(words[gap - 1], sources[before - 1]) : 0;
        double right = gap < words.size() ? attention.between(words[gap], sources[after]) : 0;
        double weight = left * (literal.bond == Bond::right ? loose : 1) +
                        right * (literal.bond == Bond::left ? loose : 1);
        if (weight > most) {
            best = gap;
            most = weight;
        }
    }
    return best;
}

// A pair of tags goes around the words that attend most to what it holds. If none does, it takes
// the one that comes nearest.
void Placer::enclose(const Literal &open, const Literal &close, size_t &first, size_t &end) const
{
    auto [inside, outside] = sources_at({open.span.end, close.span.begin});
    if (!attention.weights || inside == outside ||
        (inside == 0 && outside >= final_marks(source_text, sources)))
        return;
    Word contents = {{}, sources[inside].first, sources[outside - 1].end};
    bool is_found = false;
    double most = 0;
    for (size_t i = 0; i < words.size(); i++) {
        auto source = static_cast<size_t>(attention.strongest(words[i], sources));
        bool is_inside = source >= inside && source < outside;
        double weight = attention.between(words[i], contents);
        if (!is_inside && (is_found || weight <= most))
            continue;
        first = is_found ? first : i;
        end = i + 1;
        is_found = is_inside;
        most = weight;
    }
}

std::vector<size_t> Placer::gaps_of(const std::vector<const Literal *> &literals) const
{
    std::vector<size_t> gaps;
    std::vector<size_t> open;
    for (size_t i = 0; i < literals.size(); i++) {
        gaps.push_back(literals[i]->is_in_word ? nowhere : gap_of(*literals[i]));
        if (literals[i]->depth > 0) {
            open.push_back(i);
        } else if (literals[i]->depth < 0 && !open.empty()) {
            enclose(*literals[open.back()], *literals[i], gaps[open.back()], gaps[i]);
            open.pop_back();
        }
    }
    std::vector<size_t> ordered;
    for (size_t i = 0; i < literals.size(); i++)
        if (literals[i]->keeps_order && gaps[i] != nowhere)
            ordered.push_back(gaps[i]);
    std::sort(ordered.begin(), ordered.end());
    for (size_t i = 0, next = 0; i < literals.size(); i++)
        if (literals[i]->keeps_order && gaps[i] != nowhere)
            gaps[i] = ordered[next++];
    return gaps;
}

// Spaced as the source has it, where both are scripts with spaces.
Edit Placer::insertion(const Literal &literal, size_t gap, int32_t earliest) const
{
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
    edit.space_before = stands_apart && before && !is_space(before) && !is_unspaced(before);
    edit.space_after = !leads && after && !is_space(after) && !is_unspaced(after) &&
                       (is_wordy(after) || (at == 0 && literal.space_after));
    return edit;
}

// The edits are in order. A token that starts with the space before an insertion loses that space.
std::vector<Copy> make_edits(const std::vector<Edit> &edits, Spelling &translation)
{
    std::vector<Copy> copies;
    std::vector<Span> &spans = translation.tokens.spans;
    const std::vector<Span> old = spans;
    std::string text;
    int32_t done = 0;
    for (const Edit &edit : edits) {
        text += Span{done, edit.replaced.begin}.of(translation.text);
        bool is_spaced = !text.empty() && text.back() == ' ';
        text += edit.space_before && !is_spaced ? " " : "";
        auto begin = static_cast<int32_t>(text.size());
        text += edit.literal->text;
        copies.push_back({edit.literal->span, {begin, static_cast<int32_t>(text.size())}});
        text += edit.space_after ? " " : "";
        done = edit.replaced.end;
        int32_t shift = static_cast<int32_t>(text.size()) - done;
        for (size_t i = 0; i < spans.size(); i++) {
            if (old[i].end > done || old[i].begin >= done)
                spans[i] = {std::max(old[i].begin, done) + shift, old[i].end + shift};
            else if (old[i].begin == edit.replaced.begin && !edit.replaced.empty())
                spans[i] = copies.back().target;
        }
    }
    translation.text = text + translation.text.substr(done);
    return copies;
}

} // namespace

Carried carry_over(Spelling &translation, int32_t fixed, int32_t unknown_id,
                   const Original &original, Attention attention)
{
    std::vector<const Literal *> waiting;
    for (const Literal &literal : original.literals)
        waiting.push_back(&literal);
    fixed = std::min(fixed, static_cast<int32_t>(translation.text.size()));
    std::vector<Edit> edits;
    fill_unknown(edits, waiting, translation.tokens, fixed, unknown_id, original, attention);
    size_t filled = edits.size();

    Carried carried;
    Placer placer(translation, original, attention);
    std::vector<size_t> gaps = placer.gaps_of(waiting);
    int32_t last_ordered = fixed;
    for (size_t i = 0; i < waiting.size(); i++) {
        if (gaps[i] == nowhere) {
            carried.lost.push_back(waiting[i]->span);
            continue;
        }
        bool keeps_order = waiting[i]->keeps_order;
        Edit edit = placer.insertion(*waiting[i], gaps[i], keeps_order ? last_ordered : fixed);
        int32_t at = edit.replaced.begin;
        last_ordered = keeps_order ? at : last_ordered;
        for (size_t j = 0; j < filled; j++) // An unknown token's text has spaces of its own.
            if (Span span = edits[j].replaced; span.begin < at && at < span.end)
                at = span.end;
        edit.replaced = {at, at};
        edits.push_back(edit);
    }
    std::stable_sort(edits.begin(), edits.end(), [](const Edit &a, const Edit &b) {
        return std::pair(a.replaced.begin, a.replaced.end) <
               std::pair(b.replaced.begin, b.replaced.end);
    });
    carried.copies = make_edits(edits, translation);
    return carried;
}

} // namespace attn
