#include "run/witness.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/poll.h"

namespace attn
{
namespace
{

// A long source's words share these, so that the number of passes does not grow: question q is
// about every word whose place is q modulo their number.
constexpr size_t most_questions = 48;

constexpr double unreached = -HUGE_VAL;

struct Question {
    size_t number;
    size_t reach; // In target words.
};

// A word that comes twice is the same when it is alone, so one pass may answer several questions.
struct Pass {
    size_t pair;
    std::vector<int32_t> source, target;
    std::vector<Question> questions;
};

// The source's tokens, less those of the words that fail a test of their place.
template <typename Test> std::vector<int32_t> keeping(const Pair &pair, Test is_kept)
{
    const std::vector<int32_t> &ids = pair.result.source.ids;
    const Words &words = pair.words[ATTN_TEXT_SOURCE];
    std::vector<int32_t> source;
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

// The log-probabilities of the target's first `count` words.
std::vector<double> word_scores(const Pair &pair, const attn_hypothesis &answer, size_t count)
{
    std::vector<double> scores(count);
    for (size_t j = 0; j < count; j++) {
        const Word &word = pair.words[ATTN_TEXT_TARGET][j];
        scores[j] =
            std::accumulate(answer.token_scores + word.first, answer.token_scores + word.end, 0.0);
    }
    return scores;
}

Grid attention_in(const Pair &pair, const attn_hypothesis &whole)
{
    const Words &sources = pair.words[ATTN_TEXT_SOURCE];
    const Words &targets = pair.words[ATTN_TEXT_TARGET];
    Attention attention = {whole.weights, pair.result.source.size()};
    Grid weights(targets.size(), sources.size());
    for (size_t j = 0; j < targets.size(); j++, poll())
        for (size_t i = 0; i < sources.size(); i++)
            weights[j][i] = attention.between(targets[j], sources[i]);
    return weights;
}

// Of a question's words, a target word's answer is about the one that it likeliest links to.
size_t subject_of(const Grid &confidence, size_t row, size_t question)
{
    size_t best = question;
    for (size_t i = question; i < confidence.columns; i += most_questions)
        best = confidence[row][i] > confidence[row][best] ? i : best;
    return best;
}

// How many target words a question must reach.
size_t reach_of(const Inquiry &inquiry, const Grid &confidence, size_t question)
{
    for (size_t row = confidence.rows; row-- > 0;) {
        double link = confidence[row][subject_of(confidence, row, question)];
        if (link > inquiry.least && link < inquiry.most)
            return row + 1;
    }
    return 0;
}

void add_passes(std::vector<Pass> &passes, const Inquiry &inquiry, size_t index, const Pair &pair,
                const Grid &confidence)
{
    size_t first = passes.size();
    const int32_t *target = pair.result.target.tokens.ids.data();
    for (size_t q = 0; q < std::min(confidence.columns, most_questions); q++, poll()) {
        size_t reach = reach_of(inquiry, confidence, q);
        if (!reach)
            continue;
        std::vector<int32_t> source =
            keeping(pair, [&](size_t i) { return (i % most_questions == q) == inquiry.is_alone; });
        size_t at = first;
        while (at < passes.size() && passes[at].source != source)
            at++;
        if (at == passes.size())
            passes.push_back({index, std::move(source), {}, {}});
        size_t end = pair.words[ATTN_TEXT_TARGET][reach - 1].end;
        passes[at].target.assign(target, target + std::max(end, passes[at].target.size()));
        passes[at].questions.push_back({q, reach});
    }
}

// A link that was too certain to ask about must not lose to those that were asked about, however
// large a model's gains are. So it gets its confidence's share of the best answer in its row.
void guess_unreached(Grid &gains, const Grid &confidence, double least_if_certain)
{
    for (size_t j = 0; j < gains.rows; j++) {
        double best = std::accumulate(gains[j], gains[j] + gains.columns, least_if_certain,
                                      [](double a, double b) { return std::max(a, b); });
        for (size_t i = 0; i < gains.columns; i++)
            gains[j][i] = gains[j][i] == unreached ? confidence[j][i] * best : gains[j][i];
    }
}

} // namespace

Witness::Witness(const Call &call, std::vector<const Pair *> all)
    : call(call), pairs(std::move(all)), heard(pairs.size(), {Grid(0, 0), {}, {}})
{
    std::vector<std::vector<int32_t>> blanks(pairs.size());
    std::vector<Ids> whole;
    std::vector<Ids> blank;
    for (size_t p = 0; p < pairs.size(); p++) {
        blanks[p] = keeping(*pairs[p], [](size_t) { return false; });
        whole.push_back({&pairs[p]->result.source.ids, &pairs[p]->result.target.tokens.ids});
        blank.push_back({&blanks[p], &pairs[p]->result.target.tokens.ids});
    }
    score_ids(call, whole, [&](size_t p, const attn_hypothesis &answer) {
        heard[p].attention = attention_in(*pairs[p], answer);
        heard[p].given_all = word_scores(*pairs[p], answer, heard[p].attention.rows);
    });
    score_ids(call, blank, [&](size_t p, const attn_hypothesis &answer) {
        heard[p].given_none = word_scores(*pairs[p], answer, heard[p].attention.rows);
    });
}

std::vector<Grid> Witness::gains(const Inquiry &inquiry, const std::vector<Grid> &confidences) const
{
    std::vector<Grid> gains = confidences;
    std::vector<Pass> passes;
    for (size_t p = 0; p < pairs.size(); p++) {
        std::fill(gains[p].cells.begin(), gains[p].cells.end(), unreached);
        add_passes(passes, inquiry, p, *pairs[p], confidences[p]);
    }
    std::vector<Ids> ids;
    ids.reserve(passes.size());
    for (const Pass &pass : passes)
        ids.push_back({&pass.source, &pass.target});
    score_ids(call, ids, [&](size_t index, const attn_hypothesis &answer) {
        size_t p = passes[index].pair;
        for (Question question : passes[index].questions) {
            std::vector<double> scores = word_scores(*pairs[p], answer, question.reach);
            for (size_t j = 0; j < question.reach; j++)
                gains[p][j][subject_of(confidences[p], j, question.number)] =
                    inquiry.is_alone ? scores[j] - heard[p].given_none[j]
                                     : heard[p].given_all[j] - scores[j];
        }
    });
    for (size_t p = 0; p < pairs.size(); p++)
        guess_unreached(gains[p], confidences[p], inquiry.least_if_certain);
    return gains;
}

} // namespace attn
