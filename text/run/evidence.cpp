#include "run/evidence.h"

#include <algorithm>
#include <cmath>

#include <unicode/uchar.h>

#include "base/poll.h"
#include "run/witness.h"

namespace attn
{
namespace
{

// A link's log odds are its spelling's, its gains so far, and these terms.
struct Weighing {
    double attention, bias;
};

struct Round {
    Inquiry inquiry;
    double weight; // Of its gains.
};

// The weights were chosen on the first 100 pairs of the Hansards; see docs/results.md. The bounds
// of doubt and the first weighing were then set so that 1% of links differ from asking everything.
constexpr double spelling_weight = 4;
constexpr double least_attention = 1e-4;
constexpr Weighing before_asking = {0.3, 4};
constexpr Weighing after_asking = {0.1, 2};
constexpr Round rounds[] = {{{true, 0.001, HUGE_VAL, 0}, 0.4}, {{false, 0.01, 0.98, 3}, 0.6}};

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

// A word that has no tokens has no links.
Grid spelling_evidence(const Call &call, int32_t item, const Pair &pair)
{
    std::vector<Bigrams> spellings[2];
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET})
        for (const Word &word : pair.words[side])
            spellings[side].push_back(bigrams_of(word.span.of(call.text(side, item))));
    const auto &[sources, targets] = pair.words;
    Grid evidence(targets.size(), sources.size());
    for (size_t j = 0; j < targets.size(); j++, poll()) {
        for (size_t i = 0; i < sources.size(); i++)
            evidence[j][i] =
                sources[i].first == sources[i].end || targets[j].first == targets[j].end
                    ? -HUGE_VAL
                    : spelling_weight *
                          likeness(spellings[ATTN_TEXT_SOURCE][i], spellings[ATTN_TEXT_TARGET][j]);
    }
    return evidence;
}

// Adds what both models say of each link. `backward` has its rows and columns exchanged.
template <typename Weigh>
void add_both(Grid &evidence, const Grid &forward, const Grid &backward, Weigh weigh)
{
    for (size_t j = 0; j < evidence.rows; j++)
        for (size_t i = 0; i < evidence.columns; i++)
            evidence[j][i] += weigh(forward[j][i]) + weigh(backward[i][j]);
}

// The geometric mean of a link's probabilities, going through either side.
Grid confidence_by(const Grid &evidence)
{
    Grid confidence = link_probabilities(evidence);
    Grid by_source = link_probabilities(evidence.transposed()).transposed();
    for (size_t at = 0; at < confidence.cells.size(); at++)
        confidence.cells[at] = std::sqrt(confidence.cells[at] * by_source.cells[at]);
    return confidence;
}

std::vector<Grid> weighed(std::vector<Grid> grids, const Witness &forward, const Witness &backward,
                          Weighing weighing)
{
    for (size_t p = 0; p < grids.size(); p++) {
        add_both(grids[p], forward.attention(p), backward.attention(p), [&](double weight) {
            return weighing.attention * std::log(weight + least_attention) + weighing.bias / 2;
        });
        grids[p] = confidence_by(grids[p]);
    }
    return grids;
}

} // namespace

std::vector<Grid> link_confidences(const Direction &forward, const Direction &reverse,
                                   const std::vector<int32_t> &items)
{
    std::vector<const Pair *> pairs[2];
    std::vector<Grid> evidence;
    for (int32_t item : items) {
        pairs[0].push_back(&forward.pairs[item]);
        pairs[1].push_back(&reverse.pairs[item]);
        evidence.push_back(spelling_evidence(forward.call, item, forward.pairs[item]));
    }
    Witness one(forward.call, pairs[0]);
    Witness other(reverse.call, pairs[1]);
    std::vector<Grid> confidences = weighed(evidence, one, other, before_asking);
    // Each round's answers give the confidences by which the next one asks.
    for (const Round &round : rounds) {
        std::vector<Grid> gains = one.gains(round.inquiry, confidences);
        for (Grid &confidence : confidences)
            confidence = confidence.transposed();
        std::vector<Grid> backward = other.gains(round.inquiry, confidences);
        for (size_t p = 0; p < items.size(); p++)
            add_both(evidence[p], gains[p], backward[p],
                     [&](double gain) { return round.weight * gain; });
        confidences = weighed(evidence, one, other, after_asking);
    }
    return confidences;
}

} // namespace attn
