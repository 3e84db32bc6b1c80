#include "rules/carry.h"

#include <algorithm>
#include <utility>

#include <unicode/utf8.h>

#include "base/poll.h"
#include "rules/stand_ins.h"

namespace attn
{
namespace
{

// The text of the nearest token that has any, going from `at` by `step`. Empty if there is none.
std::string_view neighbour(std::string_view text, const Tokens &tokens, size_t at, ptrdiff_t step)
{
    constexpr int reach = 2; // A word's mark may be a token of its own.
    for (int i = 0; i < reach && (at += step) < tokens.size() && tokens.textual[at]; i++)
        if (Span span = trimmed(text, tokens.spans[at]); !span.empty())
            return span.of(text);
    return {};
}

// The edits that a translation needs, as they are found.
class Carrier
{
  public:
    Carrier(const Spelling &translation, int32_t fixed, int32_t unknown_id,
            const Original &original);

    // These two look only at the bytes before `end`, and need no weights.
    void replace_stand_ins(int32_t end);
    void fill_by_neighbours(int32_t end);

    void fill_by_attention(Attention attention);
    void insert(const std::vector<const Literal *> &literals, Attention attention);

    // In order.
    std::vector<Edit> finish();

    std::vector<const Literal *> waiting;
    std::vector<size_t> unknown; // The translation's unknown tokens that have no text yet.

  private:
    template <typename Score> void fill(int32_t end, Score score);

    const Spelling &translation;
    const Original &original;
    int32_t fixed;
    std::vector<Edit> edits;
};

Carrier::Carrier(const Spelling &translation, int32_t fixed, int32_t unknown_id,
                 const Original &original)
    : translation(translation), original(original),
      fixed(std::min(fixed, static_cast<int32_t>(translation.text.size())))
{
    for (const Literal &literal : original.literals)
        waiting.push_back(&literal);
    const Tokens &tokens = translation.tokens;
    for (size_t row = 0; row < tokens.size(); row++)
        if (tokens.ids[row] == unknown_id && tokens.spans[row].begin >= fixed)
            unknown.push_back(row);
}

// A second copy of an invented word goes, with the space before it: one "%s" must not become two.
void Carrier::replace_stand_ins(int32_t end)
{
    std::string_view text = translation.text;
    std::map<std::string, int32_t> taken; // Up to where each sign's copies are.
    for (const Literal *&literal : waiting) {
        const std::string &name = literal->stand_in;
        if (name.empty())
            continue;
        poll();
        Span copy = find_stand_in(text, name, std::max(fixed, taken[name]));
        if (copy.empty() || copy.end > end)
            continue;
        edits.push_back({copy, std::exchange(literal, nullptr)});
        taken[name] = copy.end;
        while (is_invented(name) && !(copy = find_stand_in(text, name, copy.end)).empty())
            edits.push_back({{copy.begin - (text[copy.begin - 1] == ' '), copy.end}, nullptr});
    }
    waiting.erase(std::remove(waiting.begin(), waiting.end(), nullptr), waiting.end());
}

// Gives each unknown token the first of the literals that score best with it, if any is above 0.
template <typename Score> void Carrier::fill(int32_t end, Score score)
{
    std::vector<size_t> left;
    for (size_t row : unknown) {
        poll();
        auto best = waiting.end();
        double most = 0;
        Span span = translation.tokens.spans[row];
        for (auto each = waiting.begin(); each != waiting.end() && span.end <= end; ++each) {
            double weight =
                (*each)->is_unknown ? score(row, tokens_at(original.tokens, (*each)->span)) : 0;
            best = weight > most ? each : best;
            most = std::max(most, weight);
        }
        if (best == waiting.end()) {
            left.push_back(row);
            continue;
        }
        edits.push_back({span, *best});
        waiting.erase(best);
    }
    unknown = left;
}

// A name is copied, so the tokens beside its unknown letter are those of the source.
void Carrier::fill_by_neighbours(int32_t end)
{
    fill(end, [&](size_t row, const Word &source) {
        auto agrees = [&](size_t column, ptrdiff_t step) {
            std::string_view own = neighbour(translation.text, translation.tokens, row, step);
            return !own.empty() && own == neighbour(original.text, original.tokens, column, step);
        };
        return agrees(source.first, -1) + agrees(source.end - 1, 1);
    });
}

// A token that attends far more to other text is one that the model could not spell.
void Carrier::fill_by_attention(Attention attention)
{
    constexpr float least_share = 0.25; // Of the heaviest weight on a token of the text.
    if (!attention.weights)
        return;
    std::vector<float> heaviest(translation.tokens.size());
    for (size_t row : unknown)
        for (size_t column = 0; column < attention.columns; column++)
            if (original.tokens.textual[column])
                heaviest[row] =
                    std::max(heaviest[row], attention.weights[row * attention.columns + column]);
    fill(INT32_MAX, [&](size_t row, const Word &source) {
        return attention.between({{}, row, row + 1}, source) - least_share * heaviest[row];
    });
}

void Carrier::insert(const std::vector<const Literal *> &literals, Attention attention)
{
    size_t replacements = edits.size();
    for (Edit edit : place(literals, translation, fixed, original, attention)) {
        poll();
        for (size_t i = 0; i < replacements; i++)
            if (Span span = edits[i].replaced;
                span.begin < edit.replaced.begin && edit.replaced.begin < span.end)
                edit.replaced = {span.end, span.end};
        edits.push_back(edit);
    }
}

std::vector<Edit> Carrier::finish()
{
    for (size_t row : unknown)
        edits.push_back({translation.tokens.spans[row], nullptr});
    std::stable_sort(edits.begin(), edits.end(), [](const Edit &a, const Edit &b) {
        return std::pair(a.replaced.begin, a.replaced.end) <
               std::pair(b.replaced.begin, b.replaced.end);
    });
    for (size_t i = 0; i < edits.size(); i++) {
        Span &span = edits[i].replaced;
        bool is_last_here = i + 1 == edits.size() || edits[i + 1].replaced.begin > span.end;
        if (edits[i].literal && edits[i].literal->is_space && is_last_here &&
            code_at(translation.text, span.end) == ' ')
            span.end++;
    }
    // Those that hold tags as well stay where the tags must be.
    auto takes_turn = [](const Literal *each) {
        return each && each->is_positional && !each->depth;
    };
    const Literal *next = original.literals.data();
    for (Edit &edit : edits) {
        if (!takes_turn(edit.literal))
            continue;
        while (!takes_turn(next))
            next++;
        edit.literal = next++;
    }
    return std::move(edits);
}

// The bytes that later tokens cannot change the meaning of. A literal may go before the last marks,
// and the last word may grow into a stand-in.
int32_t firm_end(std::string_view text, bool has_stand_ins)
{
    auto end = static_cast<int32_t>(text.size());
    auto drop = [&](auto is_loose) {
        while (end && is_loose(code_before(text, end)))
            end -= U8_LENGTH(code_before(text, end));
    };
    if (has_stand_ins)
        drop([](UChar32 code) { return code < 0x80 && is_wordy(code); });
    drop([](UChar32 code) { return is_space(code) || u_ispunct(code); });
    return end;
}

} // namespace

Carried carry_over(Spelling &translation, int32_t fixed, int32_t unknown_id,
                   const Original &original, Attention attention)
{
    show_unknown(translation, fixed, unknown_id);
    Carrier carrier(translation, fixed, unknown_id, original);
    carrier.replace_stand_ins(INT32_MAX);
    carrier.fill_by_neighbours(INT32_MAX);
    carrier.fill_by_attention(attention);
    Carried carried;
    std::vector<const Literal *> inserted;
    for (const Literal *literal : carrier.waiting) {
        if (literal->may_insert)
            inserted.push_back(literal);
        else
            carried.lost.push_back(literal->span);
    }
    carrier.insert(inserted, attention);
    carried.copies = make_edits(carrier.finish(), translation);
    return carried;
}

std::string settled_text(Spelling start, int32_t fixed, int32_t unknown_id,
                         const Original &original)
{
    show_unknown(start, fixed, unknown_id);
    auto has_stand_in = [](const Literal &literal) { return !literal.stand_in.empty(); };
    const std::vector<Literal> &all = original.literals;
    int32_t end = firm_end(start.text, std::any_of(all.begin(), all.end(), has_stand_in));
    Carrier carrier(start, fixed, unknown_id, original);
    for (size_t row : carrier.unknown) // Its right neighbour has its say too.
        if (neighbour(start.text, start.tokens, row, 1).empty())
            end = std::min(end, start.tokens.spans[row].begin);
    carrier.replace_stand_ins(end);
    carrier.fill_by_neighbours(end);
    if (!carrier.unknown.empty())
        end = std::min(end, start.tokens.spans[carrier.unknown[0]].begin);
    end = firm_end(std::string_view(start.text).substr(0, end), false);

    std::vector<const Literal *> pending;
    std::copy_if(carrier.waiting.begin(), carrier.waiting.end(), std::back_inserter(pending),
                 [](const Literal *literal) { return literal->may_insert; });
    if (end <= fixed || any_is_inner(pending, original))
        return "";
    carrier.insert(pending, {});
    std::vector<Edit> edits = carrier.finish();
    while (!edits.empty() &&
           (edits.back().replaced.end > end || edits.back().replaced.begin == end))
        edits.pop_back();
    for (const Literal *literal : pending) { // The model may yet write one that leads the source.
        auto is_its = [&](const Edit &edit) { return edit.literal == literal; };
        if ((literal->is_unknown || has_stand_in(*literal)) &&
            std::any_of(edits.begin(), edits.end(), is_its))
            return "";
    }
    Spelling settled = {start.text.substr(0, end), {}};
    make_edits(edits, settled);
    return settled.text;
}

} // namespace attn
