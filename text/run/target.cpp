#include "run/target.h"

#include <algorithm>

#include "tokens/cleanup.h"

namespace attn
{
namespace
{

const Tokenizer &tokenizer_of(const Plan &plan)
{
    return plan.translator.tokenizer(ATTN_TEXT_TARGET);
}

int32_t fixed_size(const Job &job)
{
    return static_cast<int32_t>(job.prefix.text.size());
}

// A forced prefix comes out as it was given, even where the tokenizer does not know it.
Spelling spell(const Plan &plan, const Job &job, const int32_t *ids, size_t count,
               bool more_may_come)
{
    const Tokens &forced = job.prefix.tokens;
    Spelling spelling;
    size_t at = 0;
    for (; at < std::min(count, job.prompt.size()); at++)
        spelling.tokens.add(ids[at], {}, false);
    for (size_t i = 0; at < count && i < forced.size() && ids[at] == forced.ids[i]; at++, i++)
        spelling.tokens.add(ids[at], forced.spans[i]);
    if (at)
        spelling.text = job.prefix.text.substr(0, spelling.tokens.spans.back().end);
    tokenizer_of(plan).spell(spelling, ids + at, count - at, more_may_come,
                             plan.settings.generates);
    return spelling;
}

// What is carried over comes out as it went in.
bool cleans_up(const Plan &plan, const Sentence &sentence)
{
    auto could_change = [](const Literal &each) {
        return each.text.find_first_of(" .?!,'") != std::string::npos;
    };
    return plan.settings.generates && plan.translator.pretrained.cleans_up &&
           std::none_of(sentence.literals.begin(), sentence.literals.end(), could_change);
}

std::string sure_after_cleaning(std::string text, int32_t fixed)
{
    fixed = std::min(fixed, static_cast<int32_t>(text.size()));
    text.resize(fixed + settled_spaces(std::string_view(text).substr(fixed)));
    Spelling spelling = {std::move(text), {}};
    std::vector<Copy> none;
    erase_bytes(spelling, none, needless_spaces(spelling.text, fixed));
    return spelling.text;
}

// An unknown token that got no text takes the space before it along, if it was a whole word.
// Returns whether there was such a token.
bool drop_unknown(Spelling &spelling, std::vector<Copy> &copies, const Job &job, int32_t unknown_id)
{
    const std::string &text = spelling.text;
    const Tokens &tokens = spelling.tokens;
    bool is_found = false;
    for (size_t i = job.prompt.size() + job.prefix.tokens.size(); i < tokens.size(); i++) {
        if (tokens.ids[i] != unknown_id || !tokens.spans[i].empty())
            continue;
        is_found = true;
        int32_t at = tokens.spans[i].begin;
        if (at > fixed_size(job) && text[at - 1] == ' ' && (text[at] == ' ' || !text[at]))
            erase_bytes(spelling, copies, {at - 1});
    }
    return is_found;
}

// In order, and with those that overlap as one.
void tidy(std::vector<Span> &spans)
{
    std::sort(spans.begin(), spans.end(), [](Span a, Span b) { return a.begin < b.begin; });
    size_t kept = 0;
    for (Span span : spans) {
        if (kept && span.begin <= spans[kept - 1].end)
            spans[kept - 1].end = std::max(spans[kept - 1].end, span.end);
        else
            spans[kept++] = span;
    }
    spans.resize(kept);
}

void take_hypothesis(Result &result, const Plan &plan, const Job &job,
                     const attn_hypothesis &hypothesis)
{
    bool is_cut = hypothesis.flags & ATTN_HYPOTHESIS_CUT_OFF;
    result.flags |= is_cut ? ATTN_TEXT_CUT_OFF : 0;
    result.flags |= hypothesis.flags & ATTN_HYPOTHESIS_LOOPED ? ATTN_TEXT_LOOPED : 0;
    int32_t last = hypothesis.length ? hypothesis.tokens[hypothesis.length - 1] : -1;
    bool has_end = plan.search.is_end(last);
    result.target = spell(plan, job, hypothesis.tokens, hypothesis.length - has_end, is_cut);
    if (is_cut && result.target.tokens.size() < job.prompt.size() + job.prefix.tokens.size())
        result.target.text = job.prefix.text;
    auto end = static_cast<int32_t>(result.target.text.size());
    if (has_end)
        result.target.tokens.add(last, {end, end}, false);
}

} // namespace

Gap gap_before(const Sentence &sentence)
{
    return sentence.gap.empty() && !sentence.is_glued ? Gap() : sentence.gap;
}

Spelling read_prefix(const Plan &plan, std::string_view text)
{
    Line line = characters_of(text);
    Spelling prefix;
    // A model that writes bytes may be given its line breaks and its indents.
    bool keeps_spaces = plan.settings.generates && !plan.translator.rules.normalizes &&
                        tokenizer_of(plan).reads_bytes();
    prefix.text = keeps_spaces ? utf8_of(line) : utf8_of(normalized(line));
    prefix.tokens =
        tokenizer_of(plan).encode(characters_of(prefix.text), plan.settings.reads_markers());
    return prefix;
}

std::string sure_text(const Plan &plan, std::string_view source, const Job &job, const int32_t *ids,
                      size_t count)
{
    const Sentence &sentence = job.sentence;
    int32_t unknown_id = tokenizer_of(plan).unknown_id();
    count -= count && plan.search.is_end(ids[count - 1]);
    Spelling start = spell(plan, job, ids, count, true);
    std::string text;
    if (sentence.literals.empty()) {
        std::vector<Copy> none;
        drop_unknown(start, none, job, unknown_id);
        text = std::move(start.text);
    } else {
        text = settled_text(std::move(start), fixed_size(job), unknown_id,
                            {source, sentence.tokens, sentence.literals});
        if (std::count(ids, ids + count, unknown_id)) // One of two spaces may go.
            text.resize(std::min(text.size(), text.find("  ")));
    }
    if (cleans_up(plan, sentence))
        text = sure_after_cleaning(std::move(text), fixed_size(job));
    text.resize(text.find_last_not_of(' ') + 1); // The last space may go too.
    return text;
}

Result result_of(const Plan &plan, std::string_view source, const Job &job,
                 const attn_hypothesis *hypothesis, bool keeps_weights)
{
    const Sentence &sentence = job.sentence;
    int32_t unknown_id = tokenizer_of(plan).unknown_id();
    Result result;
    result.flags = sentence.flags;
    result.gap = gap_before(sentence);
    result.source = sentence.tokens;
    result.respelt = sentence.respelt;
    result.lost = sentence.lost;
    result.target.text = job.prefix.text;
    Attention attention = {hypothesis ? hypothesis->weights : nullptr, sentence.tokens.size()};
    if (hypothesis) {
        result.set_scores(*hypothesis, keeps_weights);
        take_hypothesis(result, plan, job, *hypothesis);
    }
    if (!sentence.literals.empty()) {
        Carried carried = carry_over(result.target, fixed_size(job), unknown_id,
                                     {source, sentence.tokens, sentence.literals}, attention);
        result.carried = std::move(carried.copies);
        result.lost.insert(result.lost.end(), carried.lost.begin(), carried.lost.end());
    }
    if (drop_unknown(result.target, result.carried, job, unknown_id))
        result.flags |= ATTN_TEXT_UNKNOWN;
    if (cleans_up(plan, sentence))
        erase_bytes(result.target, result.carried,
                    needless_spaces(result.target.text, fixed_size(job)));
    for (Span span : sentence.watched)
        if (result.target.text.find(span.of(source)) == std::string::npos)
            result.lost.push_back(span);
    tidy(result.lost);
    if (plan.settings.wants(ATTN_TEXT_LINKS))
        result.link(words_of(result.target.text, result.target.tokens, false),
                    words_of(source, sentence.tokens, false), attention);
    return result;
}

} // namespace attn
