// Aligning, by one model or by one of each direction.
#include <algorithm>

#include "base/failure.h"
#include "run/evidence.h"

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
    Lead lead(back.translator, back.settings);
    Limits limits(back.translator, back.settings, item);
    Pair other;
    Tokens *tokens[] = {&other.result.source, &other.result.target.tokens};
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET}) {
        std::string_view text = back.text(1 - side, item);
        std::vector<Line> lines;
        for (const Word &word : pair.words[1 - side])
            lines.push_back(word.first < word.end ? back.translator.read(text, word.span) : Line());
        lead.require_languages(side);
        *tokens[side] = lead.encode_words(lines, side, other.words[side]);
        if (!limits.admits(tokens[side]->size(), 1 - side))
            other.result.flags = ATTN_TEXT_TOO_LONG;
    }
    return other;
}

// The reverse model has its own prefix, and the call's languages exchanged if it knows them.
attn_text_options reversed(const Settings &settings, const attn_translator &reverse)
{
    auto code = [&](int32_t side) -> const char * {
        const Language *other = settings.languages[1 - side];
        bool is_known = other && reverse.pretrained.find_language(side, other->code);
        return is_known ? other->code.c_str() : nullptr;
    };
    attn_text_options options = static_cast<const attn_text_options &>(settings);
    options.source_prefix = nullptr;
    options.source_language = code(ATTN_TEXT_SOURCE);
    options.target_language = code(ATTN_TEXT_TARGET);
    options.timeout = 0; // The context has it.
    return options;
}

void set_links(Result &result, const Grid &confidence)
{
    constexpr double least_confidence = 0.35;
    result.links.clear();
    result.link_weights.clear();
    for (size_t j = 0; j < confidence.rows; j++) {
        for (size_t i = 0; i < confidence.columns; i++) {
            if (confidence[j][i] > least_confidence) {
                result.links.push_back({static_cast<int32_t>(i), static_cast<int32_t>(j)});
                result.link_weights.push_back(static_cast<float>(confidence[j][i]));
            }
        }
    }
}

// Pairs are weighed together, so that their passes fill batches, up to a bound on their grids.
std::vector<std::vector<int32_t>> hearings_of(const std::vector<Pair> &pairs)
{
    constexpr size_t most_links = 1 << 15;
    std::vector<std::vector<int32_t>> hearings;
    size_t links = most_links;
    for (size_t item = 0; item < pairs.size(); item++) {
        if (!pairs[item].result.source.size())
            continue;
        if (links >= most_links) {
            hearings.emplace_back();
            links = 0;
        }
        hearings.back().push_back(static_cast<int32_t>(item));
        links += pairs[item].words[0].size() * pairs[item].words[1].size();
    }
    return hearings;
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
    attn_text_options options = reversed(call.settings, *reverse);
    Call back(call.context, *reverse, &call.texts, &options);
    std::vector<Pair> others(pairs.size());
    for (size_t item = 0; item < pairs.size(); item++) {
        Result &result = pairs[item].result;
        if (result.source.size())
            others[item] = turned(back, pairs[item], static_cast<int32_t>(item));
        if ((result.flags |= others[item].result.flags))
            result.source = result.target.tokens = {};
    }
    score_pairs(call, pairs, true);
    for (const std::vector<int32_t> &items : hearings_of(pairs)) {
        std::vector<Grid> confidences = link_confidences({call, pairs}, {back, others}, items);
        for (size_t i = 0; i < items.size(); i++)
            set_links(pairs[items[i]].result, confidences[i]);
    }
    return results_of(std::move(pairs));
}

} // namespace attn
