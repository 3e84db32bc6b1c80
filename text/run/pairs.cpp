#include "run/pairs.h"

#include <algorithm>
#include <numeric>

#include "base/failure.h"
#include "rules/cutter.h"
#include "run/rows.h"

namespace attn
{
namespace
{

// What white space separates.
std::vector<Line> words_in(const Line &line)
{
    std::vector<Line> words;
    for (size_t first = 0, end = 0; first < line.size(); first = end + 1) {
        for (end = first; end < line.size() && !is_space(line[end].code);)
            end++;
        poll_at(words.size());
        if (end > first)
            words.push_back(part_of(line, first, end));
    }
    return words;
}

// None if it is blank. A language's tag counts as a word.
Tokens encode_words(const Lead &lead, int32_t side, const Line &line, Words &words)
{
    bool has_tag = side == ATTN_TEXT_SOURCE && !lead.tag.empty();
    std::vector<Line> lines = words_in(line);
    lines.insert(lines.begin(), has_tag, Line());
    Tokens tokens = lead.encode_words(lines, side, words);
    if (has_tag)
        words[0].span = lead.tag;
    return is_blank(line) || words.front().first == words.back().end ? Tokens() : tokens;
}

// Returns whether that side fits.
bool read_side(const Call &call, int32_t item, const Lead &lead, int32_t side, bool by_words,
               Pair &pair)
{
    bool is_source = side == ATTN_TEXT_SOURCE;
    bool truncates = is_source && !by_words && call.settings.wants(ATTN_TEXT_TRUNCATE);
    Limits limits(call.translator, call.settings, item);
    Result &result = pair.result;
    Tokens &tokens = is_source ? result.source : result.target.tokens;
    std::string_view text = call.text(side, item);
    Span whole = {is_source ? lead.start : 0, static_cast<int32_t>(text.size())};
    Span span = start_of(text, whole, limits.most_bytes(text, side));
    if (span.end < whole.end && !truncates) {
        limits.refuse_bytes(text.size(), side);
        return false;
    }
    lead.require_languages(side);
    Line line = whole_line(call.translator, text, span);
    tokens = by_words ? encode_words(lead, side, line, pair.words[side]) : lead.encode(line, side);
    if (truncates) {
        std::optional<Span> dropped = limits.truncate(tokens, lead);
        if (dropped || span.end < whole.end) {
            result.lost = {{dropped ? dropped->begin : span.end, whole.end}};
            result.flags |= ATTN_TEXT_TRUNCATED;
        }
    }
    if (!by_words && call.settings.wants(ATTN_TEXT_LINKS))
        pair.words[side] = words_of(text, tokens, false);
    return true;
}

Pair read_pair(const Call &call, int32_t item, bool by_words)
{
    Lead lead(call.translator, call.settings, call.text(ATTN_TEXT_SOURCE, item),
              name_of(ATTN_TEXT_SOURCE, item));
    Limits limits(call.translator, call.settings, item);
    Pair pair;
    Result &result = pair.result;
    bool fits = read_side(call, item, lead, ATTN_TEXT_SOURCE, by_words, pair) &&
                read_side(call, item, lead, ATTN_TEXT_TARGET, by_words, pair);
    bool runs = fits && result.source.size() && result.target.tokens.size();
    if (runs)
        fits = limits.admits(result.source.size(), ATTN_TEXT_SOURCE) &&
               limits.admits(result.target.tokens.size(), ATTN_TEXT_TARGET);
    if (!runs || !fits) {
        result = {};
        result.flags = fits ? 0 : ATTN_TEXT_TOO_LONG;
    }
    result.target.text = call.text(ATTN_TEXT_TARGET, item);
    return pair;
}

// Divides pairs into batches of their indices, with like lengths together.
std::vector<std::vector<size_t>> batches_of(const std::vector<Ids> &pairs, uint64_t most)
{
    constexpr uint64_t most_area = 1 << 20; // A pair's weights are its length squared.
    auto length = [&](size_t i) { return std::max(pairs[i][0]->size(), pairs[i][1]->size()); };
    std::vector<size_t> order(pairs.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](size_t a, size_t b) { return length(a) < length(b); });
    std::vector<std::vector<size_t>> all;
    for (size_t index : order) {
        uint64_t longest = length(index);
        uint64_t size = all.empty() ? 0 : all.back().size() + 1;
        if (!size || size > most || longest * longest > most_area / size)
            all.emplace_back();
        all.back().push_back(index);
    }
    return all;
}

Hypotheses score_batch(const Call &call, const std::vector<Ids> &all,
                       const std::vector<size_t> &indices)
{
    Rows ids[2];
    Rows lengths[2];
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET}) {
        std::vector<const std::vector<int32_t> *> rows;
        std::vector<int32_t> sizes;
        for (size_t index : indices) {
            rows.push_back(all[index][side]);
            sizes.push_back(static_cast<int32_t>(rows.back()->size()));
        }
        ids[side] = Rows(rows);
        lengths[side] = Rows(sizes);
    }
    int32_t start_id = Lead(call.translator, call.settings).start_id();
    Rows starts = start_id < 0 ? Rows() : Rows(std::vector<int32_t>(indices.size(), start_id));
    attn_batch batch = {sizeof batch,    0,
                        ids[0].tensor(), lengths[0].tensor(),
                        ids[1].tensor(), lengths[1].tensor(),
                        starts.tensor()};
    attn_hypotheses *scored = nullptr;
    check(attn_model_score(call.context, call.translator.model.get(), &batch, &scored));
    return Hypotheses(scored);
}

} // namespace

Line whole_line(const attn_translator &translator, std::string_view text, Span span)
{
    return trimmed(text, span).empty() ? Line() : translator.read(text, span);
}

std::vector<Pair> read_pairs(const Call &call, bool by_words)
{
    const attn_texts &texts = call.texts;
    require(!texts.count ||
                (texts.targets && !std::count(texts.targets, texts.targets + texts.count, nullptr)),
            "targets: each source needs one");
    std::vector<Pair> pairs;
    for (int32_t item = 0; item < texts.count; item++) {
        poll();
        pairs.push_back(read_pair(call, item, by_words));
    }
    return pairs;
}

void score_ids(const Call &call, const std::vector<Ids> &all,
               const std::function<void(size_t, const attn_hypothesis &)> &take)
{
    for (const std::vector<size_t> &indices : batches_of(all, call.settings.batch)) {
        Hypotheses scored = score_batch(call, all, indices);
        for (size_t i = 0; i < indices.size(); i++)
            take(indices[i], hypothesis_of(scored, i, 0));
    }
}

void score_pairs(const Call &call, std::vector<Pair> &pairs, bool links)
{
    std::vector<Pair *> running;
    std::vector<Ids> ids;
    for (Pair &pair : pairs) {
        if (!pair.result.source.size())
            continue;
        running.push_back(&pair);
        ids.push_back({&pair.result.source.ids, &pair.result.target.tokens.ids});
    }
    score_ids(call, ids, [&](size_t index, const attn_hypothesis &hypothesis) {
        auto &[result, words] = *running[index];
        result.set_scores(hypothesis, call.settings.wants(ATTN_TEXT_WEIGHTS));
        if (links)
            result.link(words[1], words[0], {hypothesis.weights, result.source.size()});
    });
}

attn_text_results results_of(std::vector<Pair> pairs)
{
    attn_text_results results;
    for (Pair &pair : pairs)
        results.items.emplace_back().push_back(std::move(pair.result));
    return results;
}

} // namespace attn
