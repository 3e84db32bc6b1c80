// Scoring and tokenizing.
#include "run/pairs.h"

namespace attn
{

attn_text_results score(const Call &call)
{
    std::vector<Pair> pairs = read_pairs(call, false);
    score_pairs(call, pairs, call.settings.wants(ATTN_TEXT_LINKS));
    return results_of(std::move(pairs));
}

Result tokenize(const attn_translator &translator, int32_t side, std::string_view text,
                const Settings &settings)
{
    bool is_source = side == ATTN_TEXT_SOURCE;
    Lead lead(translator, settings, is_source ? text : "", "text");
    lead.require_languages(side);
    Span span = {lead.start, static_cast<int32_t>(text.size())};
    Result result;
    result.target = {std::string(text), lead.encode(whole_line(translator, text, span), side)};
    return result;
}

} // namespace attn
