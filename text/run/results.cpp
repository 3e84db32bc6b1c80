#include "run/results.h"

#include <algorithm>

#include "base/poll.h"
#include "base/vectors.h"
#include "rules/sentences.h"

namespace attn
{

static_assert(sizeof(Span) == 2 * sizeof(int32_t) && sizeof(Copy) == 2 * sizeof(Span) &&
              sizeof(Link) == sizeof(Span));

template <typename Element> static int32_t count_of(const Element &elements)
{
    return static_cast<int32_t>(elements.size());
}

template <typename Element> static const int32_t *integers(const std::vector<Element> &elements)
{
    return reinterpret_cast<const int32_t *>(elements.data());
}

void Result::set_scores(const attn_hypothesis &hypothesis, bool keeps_weights)
{
    score = hypothesis.score;
    log_probability = hypothesis.log_probability;
    token_scores.assign(hypothesis.token_scores, hypothesis.token_scores + hypothesis.length);
    if (keeps_weights && hypothesis.weights)
        weights.assign(hypothesis.weights,
                       hypothesis.weights + int64_t{hypothesis.length} * hypothesis.source_length);
}

void Result::link(const Words &targets, const Words &sources, Attention attention)
{
    for (const Word &word : sources)
        source_words.push_back(word.span);
    for (const Word &word : targets) {
        if (int32_t best = attention.strongest(word, sources); best >= 0) {
            links.push_back({best, count_of(words)});
            link_weights.push_back(static_cast<float>(attention.between(word, sources[best])));
        }
        words.push_back(word.span);
    }
}

attn_text_result Result::view() const
{
    attn_text_result view = {};
    view.flags = flags;
    view.score = score;
    view.log_probability = log_probability;
    view.text_size = target.text.size();
    view.length = count_of(target.tokens);
    view.source_length = count_of(source);
    view.word_count = count_of(words);
    view.source_word_count = count_of(source_words);
    view.link_count = count_of(links);
    view.carried_count = count_of(carried);
    view.respelt_count = count_of(respelt);
    view.lost_count = count_of(lost);
    view.text = target.text.c_str();
    view.tokens = target.tokens.ids.data();
    view.token_scores = token_scores.data();
    view.spans = integers(target.tokens.spans);
    view.source_tokens = source.ids.data();
    view.source_spans = integers(source.spans);
    view.weights = weights.empty() ? nullptr : weights.data();
    view.words = integers(words);
    view.source_words = integers(source_words);
    view.links = integers(links);
    view.link_weights = link_weights.data();
    view.carried = integers(carried);
    view.respelt = integers(respelt);
    view.lost = integers(lost);
    return view;
}

std::string_view between(std::string_view before, const Gap &gap, std::string_view after)
{
    return gap ? std::string_view(*gap) : separator(before, after);
}

static void append_sentence(Result &whole, const Result &part)
{
    whole.target.text += between(whole.target.text, part.gap, part.target.text);
    auto shifted = [shift = count_of(whole.target.text)](Span span) {
        return Span{span.begin + shift, span.end + shift};
    };
    for (Link link : part.links)
        whole.links.push_back(
            {link.source + count_of(whole.source_words), link.target + count_of(whole.words)});
    for (Span word : part.words)
        whole.words.push_back(shifted(word));
    for (Copy copy : part.carried)
        whole.carried.push_back({copy.source, shifted(copy.target)});
    whole.target.tokens.append(part.target.tokens, count_of(whole.target.text));
    whole.target.text += part.target.text;
    whole.source.append(part.source);
    whole.flags |= part.flags;
    whole.score += part.score;
    whole.log_probability += part.log_probability;
    append(whole.token_scores, part.token_scores);
    append(whole.source_words, part.source_words);
    append(whole.link_weights, part.link_weights);
    append(whole.respelt, part.respelt);
    append(whole.lost, part.lost);
}

static Result joined(const std::vector<const Result *> &sentences, bool keeps_weights)
{
    Result whole;
    for (size_t i = 0; i < sentences.size(); i++) {
        poll_at(i);
        append_sentence(whole, *sentences[i]);
    }
    if (!keeps_weights)
        return whole;
    size_t width = whole.source.size();
    if (width && whole.target.tokens.size() > SIZE_MAX / width)
        throw std::bad_alloc();
    whole.weights.resize(whole.target.tokens.size() * width);
    size_t corner = 0; // Each sentence is a block on the diagonal.
    for (const Result *part : sentences) {
        size_t columns = part->source.size();
        for (size_t row = 0; row < part->target.tokens.size(); row++, corner += width)
            std::copy_n(&part->weights[row * columns], columns, &whole.weights[corner]);
        corner += columns;
    }
    return whole;
}

std::vector<Result> joined_by_rank(const Choices &sentences, size_t count, bool keeps_weights)
{
    std::vector<Result> results;
    for (size_t rank = 0; rank < count; rank++) {
        std::vector<const Result *> parts;
        parts.reserve(sentences.size());
        for (const std::vector<Result> *drawn : sentences)
            parts.push_back(&(*drawn)[std::min(rank, drawn->size() - 1)]);
        results.push_back(joined(parts, keeps_weights));
    }
    return results;
}

std::vector<Result> best_joined(const Choices &sentences, size_t count, bool keeps_weights)
{
    struct Choice {
        float score;
        size_t before; // Among the choices for the sentences before.
        const Result *result;
    };
    std::vector<std::vector<Choice>> steps = {{{0, 0, nullptr}}};
    for (const std::vector<Result> *each : sentences) {
        poll_at(steps.size());
        const std::vector<Result> &results = *each;
        std::vector<Choice> choices;
        // Both lists are in order, so (i + 1) (j + 1) pairs are at least as good as (i, j).
        for (size_t i = 0; i < steps.back().size(); i++)
            for (size_t j = 0; j < results.size() && (i + 1) * (j + 1) <= count; j++)
                choices.push_back({steps.back()[i].score + results[j].score, i, &results[j]});
        std::stable_sort(choices.begin(), choices.end(),
                         [](const Choice &a, const Choice &b) { return a.score > b.score; });
        choices.resize(std::min(count, choices.size()));
        steps.push_back(std::move(choices));
    }
    std::vector<Result> best;
    for (size_t rank = 0; rank < steps.back().size(); rank++) {
        std::vector<const Result *> parts(sentences.size());
        for (size_t i = sentences.size(), at = rank; i > 0; at = steps[i][at].before, i--)
            parts[i - 1] = steps[i][at].result;
        best.push_back(joined(parts, keeps_weights));
    }
    drop_repeats(best, count);
    return best;
}

static std::string appearance(const std::string &text)
{
    Line line = characters_of(text);
    for (Character &each : line)
        each.code = u_charType(each.code) == U_CONTROL_CHAR ? ' ' : each.code;
    return utf8_of(normalized(line));
}

void drop_repeats(std::vector<Result> &results, size_t count)
{
    if (results.size() < 2)
        return;
    std::set<std::string> seen;
    std::vector<Result> kept;
    for (Result &result : results)
        if (kept.size() < count && seen.insert(appearance(result.target.text)).second)
            kept.push_back(std::move(result));
    results = std::move(kept);
}

} // namespace attn
