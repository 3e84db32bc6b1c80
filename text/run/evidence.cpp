#include "run/evidence.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <unicode/uchar.h>

#include "base/poll.h"

namespace attn
{
namespace
{

// Chosen on the first 100 pairs of the Hansards; see docs/results.md.
constexpr double attention_weight = 0.1;
constexpr double alone_weight = 0.4;
constexpr double without_weight = 0.6;
constexpr double spelling_weight = 4;
constexpr double bias = 2;
constexpr double least_attention = 1e-4;

// Each question takes a pass of the model. A long source's words share these, so that the number
// of passes does not grow: question q is about every word whose place is q modulo their number.
constexpr size_t most_questions = 48;

using Source = std::vector<int32_t>;

// The source's tokens, less those of the words that fail a test of their place.
template <typename Test> Source keeping(const Pair &pair, Test is_kept)
{
    const Source &ids = pair.result.source.ids;
    const Words &words = pair.words[ATTN_TEXT_SOURCE];
    Source source;
    size_t done = 0;
    for (size_t i = 0; i < words.size(); i++) {
        if (is_kept(i) || words[i].first == words[i].end)
            continue;
        source.insert(source.end(), ids.data() + done, ids.data() + words[i].first);
        done = words[i].end;
    }
    source.insert(source.end(), ids.data() + done, ids.data() + ids.size());
    return source;
}

// Each target word's log-probability, given each question's words alone, or else all the others.
// The last column is for a question about no word.
Grid scores_given(const Call &call, const Pair &pair, size_t count, bool alone)
{
    const Words &targets = pair.words[ATTN_TEXT_TARGET];
    std::vector<Source> sources(count + 1);
    std::vector<Ids> questions(count + 1);
    for (size_t q = 0; q <= count; q++) {
        sources[q] = keeping(pair, [&](size_t i) { return (i % count == q) == alone; });
        questions[q] = {&sources[q], &pair.result.target.tokens.ids};
    }
    Grid scores(targets.size(), count + 1);
    score_ids(call, questions, [&](size_t q, const attn_hypothesis &answer) {
        for (size_t j = 0; j < targets.size(); j++)
            scores[j][q] = std::accumulate(answer.token_scores + targets[j].first,
                                           answer.token_scores + targets[j].end, 0.0);
    });
    return scores;
}

Grid attention_of(const Call &call, const Pair &pair)
{
    const Words &sources = pair.words[ATTN_TEXT_SOURCE];
    const Words &targets = pair.words[ATTN_TEXT_TARGET];
    Grid weights(targets.size(), sources.size());
    auto weigh = [&](size_t, const attn_hypothesis &whole) {
        Attention attention = {whole.weights, pair.result.source.size()};
        for (size_t j = 0; j < targets.size(); j++, poll())
            for (size_t i = 0; i < sources.size(); i++)
                weights[j][i] = attention.between(targets[j], sources[i]);
    };
    score_ids(call, {{&pair.result.source.ids, &pair.result.target.tokens.ids}}, weigh);
    return weights;
}

// Of a question's words, the one around which a target word attends most. Its answer is that one's.
size_t answering(const double *weights, size_t words, size_t question, size_t count)
{
    constexpr size_t reach = 3;
    size_t best = question;
    double most = -1;
    for (size_t i = question; i < words; i += count) {
        double around = std::accumulate(weights + i - std::min(i, reach),
                                        weights + std::min(i + reach + 1, words), 0.0);
        best = around > most ? i : best;
        most = std::max(most, around);
    }
    return best;
}

// Attention is paid before a word is chosen, and often beside the mark. So the model is also asked
// what a target word gains from one source word alone, and what it loses without that word.
Grid asked(const Call &call, const Pair &pair)
{
    Grid weights = attention_of(call, pair);
    size_t count = std::min(weights.columns, most_questions);
    Grid alone = scores_given(call, pair, count, true);
    Grid missing = scores_given(call, pair, count, false);
    Grid evidence(weights.rows, weights.columns);
    for (size_t j = 0; j < weights.rows; j++, poll()) {
        for (size_t i = 0; i < weights.columns; i++)
            evidence[j][i] = attention_weight * std::log(weights[j][i] + least_attention);
        for (size_t q = 0; q < count; q++)
            evidence[j][answering(weights[j], weights.columns, q, count)] +=
                alone_weight * (alone[j][q] - alone[j][count]) +
                without_weight * (missing[j][count] - missing[j][q]);
    }
    return evidence;
}

// A word's pairs of neighbouring characters, in one case and with its ends: sorted, and distinct.
using Bigrams = std::vector<std::pair<UChar32, UChar32>>;

Bigrams bigrams_of(std::string_view word)
{
    Bigrams bigrams;
    UChar32 last = ' ';
    for (Character each : normalized(characters_of(word))) {
        bigrams.emplace_back(last, u_tolower(each.code));
        last = bigrams.back().second;
    }
    bigrams.emplace_back(last, ' ');
    std::sort(bigrams.begin(), bigrams.end());
    bigrams.erase(std::unique(bigrams.begin(), bigrams.end()), bigrams.end());
    return bigrams;
}

// Dice's coefficient. It finds the names, numbers and cognates that a model has not learnt.
double likeness(const Bigrams &one, const Bigrams &other)
{
    auto shared = std::count_if(one.begin(), one.end(), [&](const auto &bigram) {
        return std::binary_search(other.begin(), other.end(), bigram);
    });
    return 2 * static_cast<double>(shared) / static_cast<double>(one.size() + other.size());
}

} // namespace

Grid evidence_of(const Call &call, int32_t item, const Pair &forward, const Call &back,
                 const Pair &reverse)
{
    std::vector<Bigrams> spellings[2];
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET})
        for (const Word &word : forward.words[side])
            spellings[side].push_back(bigrams_of(word.span.of(call.text(side, item))));
    Grid evidence = asked(call, forward);
    Grid backward = asked(back, reverse);
    for (size_t j = 0; j < evidence.rows; j++) {
        poll();
        const Word &target = forward.words[ATTN_TEXT_TARGET][j];
        for (size_t i = 0; i < evidence.columns; i++) {
            const Word &source = forward.words[ATTN_TEXT_SOURCE][i];
            evidence[j][i] += backward[i][j] + bias +
                              spelling_weight * likeness(spellings[ATTN_TEXT_SOURCE][i],
                                                         spellings[ATTN_TEXT_TARGET][j]);
            if (source.first == source.end || target.first == target.end)
                evidence[j][i] = -HUGE_VAL;
        }
    }
    return evidence;
}

} // namespace attn
