// Aligning, by one model or by one of each direction.
#include <algorithm>
#include <cmath>

#include "base/failure.h"
#include "run/evidence.h"
#include "run/source.h"

namespace attn
{
namespace
{

void require_reverse(const attn_translator &forward, const attn_translator &reverse)
{
    require(reverse.attends(),
            "the reverse model has no attention, so it has no weights to align by");
    auto tokenizers = [](const attn_translator &translator) {
        return std::array{asset_of(translator.model.get(), "source.tokenizer"),
                          asset_of(translator.model.get(), "target.tokenizer")};
    };
    auto own = tokenizers(forward);
    require(own[0] == own[1] || own != tokenizers(reverse),
            "the reverse model has the model's own source and target tokenizers, so it translates "
            "the same way; give one that was trained with the sides exchanged");
}

// The same words as the reverse model gets them. One that has no tokens, such as a language's
// code, has none here either.
Pair turned(const Call &back, const Pair &pair, int32_t item)
{
    const attn_translator &translator = back.translator;
    Pair other;
    Tokens *tokens[] = {&other.result.source, &other.result.target.tokens};
    Line nothing;
    Tokens lead = Lead(translator, back.settings.prefix, nothing).encode({});
    for (size_t i = 0; i + 1 < lead.size(); i++)
        tokens[0]->add(lead.ids[i], {});
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET}) {
        std::string_view text = back.text(1 - side, item);
        for (const Word &word : pair.words[1 - side]) {
            size_t first = tokens[side]->size();
            if (word.first < word.end)
                tokens[side]->append(
                    translator.tokenizer(side).encode(translator.read(word.span.of(text))));
            other.words[side].push_back({word.span, first, tokens[side]->size()});
        }
        tokens[side]->add(translator.end_id(side), {});
        if (!back.admits(tokens[side]->size(), 1 - side, item))
            other.result.flags = ATTN_TEXT_TOO_LONG;
    }
    return other;
}

// A link's confidence is the geometric mean of its probabilities, going through either side.
void link_both_ways(const Grid &evidence, Result &result)
{
    constexpr double least_confidence = 0.35;
    Grid by_target = link_probabilities(evidence);
    Grid by_source = link_probabilities(evidence.transposed());
    result.links.clear();
    result.link_weights.clear();
    for (size_t j = 0; j < evidence.rows; j++) {
        for (size_t i = 0; i < evidence.columns; i++) {
            double confidence = std::sqrt(by_target[j][i] * by_source[i][j]);
            if (confidence > least_confidence) {
                result.links.push_back({static_cast<int32_t>(i), static_cast<int32_t>(j)});
                result.link_weights.push_back(static_cast<float>(confidence));
            }
        }
    }
}

} // namespace

attn_text_results align(const Call &call, const attn_translator *reverse)
{
    require(call.translator.attends(),
            "the model has no attention, so it has no weights to align by");
    std::vector<Pair> pairs = read_pairs(call, true);
    if (!reverse) {
        score_pairs(call, pairs, true);
        return results_of(std::move(pairs));
    }
    require_reverse(call.translator, *reverse);
    attn_text_options options = call.settings;
    options.source_prefix = nullptr;
    Call back(call.context, *reverse, &call.texts, &options);
    back.started = call.started;
    std::vector<Pair> others(pairs.size());
    for (size_t item = 0; item < pairs.size(); item++) {
        Result &result = pairs[item].result;
        if (result.source.size())
            others[item] = turned(back, pairs[item], static_cast<int32_t>(item));
        if ((result.flags |= others[item].result.flags))
            result.source = result.target.tokens = {};
    }
    score_pairs(call, pairs, true);
    for (int32_t item = 0; item < call.texts.count; item++) {
        if (Pair &pair = pairs[item]; pair.result.source.size())
            link_both_ways(evidence_of(call, item, pair, back, others[item]), pair.result);
    }
    return results_of(std::move(pairs));
}

} // namespace attn
