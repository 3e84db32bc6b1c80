// Scoring, aligning and tokenizing: text as it is given, with no rule but the normalization.
#include <algorithm>

#include "base/failure.h"
#include "run/source.h"

namespace attn
{
namespace
{

struct Pair {
    Result result;
    Words words[2]; // By side.
};

Tokens encode(const attn_translator &translator, int32_t side, std::string_view text,
              const Settings &settings)
{
    Line line = translator.read(text);
    if (std::all_of(line.begin(), line.end(), [](Character each) { return is_space(each.code); }))
        line.clear();
    if (side == ATTN_TEXT_SOURCE) {
        Lead lead(translator, settings.prefix, line);
        return lead.encode(line);
    }
    Tokens tokens = translator.tokenizer(side).encode(line);
    int32_t end = line.empty() ? 0 : line.back().span.end;
    tokens.add(translator.end_id(side), {end, end}, false);
    return tokens;
}

// Word by word. That gives the tokens of the whole sentence, but that a tokenizer of whole words
// would make one token of adjacent unknown words, which need a link each. None if it is blank.
Tokens encode_words(const Call &call, int32_t side, std::string_view text, Words &words)
{
    const attn_translator &translator = call.translator;
    Line line = translator.read(text);
    Tokens tokens;
    if (side == ATTN_TEXT_SOURCE) {
        Line rest = line;
        Tokens lead = Lead(translator, call.settings.prefix, rest).encode({});
        for (size_t i = 0; i + 1 < lead.size(); i++)
            tokens.add(lead.ids[i], {}, false);
        if (size_t taken = line.size() - rest.size()) { // A language's code counts as a word.
            words.push_back({{0, line[taken - 1].span.end}, 0, 0});
            line = rest;
        }
    }
    size_t lead = tokens.size();
    for (size_t first = 0, end = 0; first < line.size(); first = end + 1) {
        for (end = first; end < line.size() && !is_space(line[end].code);)
            end++;
        if (end == first)
            continue;
        size_t before = tokens.size();
        tokens.append(translator.tokenizer(side).encode(part_of(line, first, end)));
        words.push_back({{line[first].span.begin, line[end - 1].span.end}, before, tokens.size()});
    }
    if (tokens.size() == lead || is_blank(line))
        return {};
    tokens.add(translator.end_id(side), {line.back().span.end, line.back().span.end}, false);
    return tokens;
}

Pair read_pair(const Call &call, int32_t item, bool by_words)
{
    Pair pair;
    Tokens *tokens[] = {&pair.result.source, &pair.result.target.tokens};
    bool runs = true;
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET}) {
        std::string_view text = call.text(side, item);
        *tokens[side] = by_words ? encode_words(call, side, text, pair.words[side])
                                 : encode(call.translator, side, text, call.settings);
        if (!by_words && call.wants(ATTN_TEXT_LINKS))
            pair.words[side] = words_of(text, *tokens[side], false);
        runs = runs && tokens[side]->size();
    }
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET})
        if (runs && !call.admits(tokens[side]->size(), side, item))
            pair.result.flags = ATTN_TEXT_TOO_LONG;
    if (!runs || pair.result.flags)
        *tokens[0] = *tokens[1] = {};
    pair.result.target.text = call.text(ATTN_TEXT_TARGET, item);
    return pair;
}

void score_batch(const Call &call, const std::vector<Pair *> &pairs, bool links)
{
    std::vector<const std::vector<int32_t> *> rows[2];
    for (const Pair *pair : pairs) {
        rows[0].push_back(&pair->result.source.ids);
        rows[1].push_back(&pair->result.target.tokens.ids);
    }
    Rows sources(rows[0]);
    Rows targets(rows[1]);
    attn_batch batch = {sizeof batch,    0, &sources.ids, &sources.lengths, &targets.ids,
                        &targets.lengths};
    attn_hypotheses *made = nullptr;
    check(attn_model_score(call.context, call.translator.model.get(), &batch, &made));
    Hypotheses scored(made);
    for (size_t i = 0; i < pairs.size(); i++) {
        attn_hypothesis hypothesis = hypothesis_of(scored, i, 0);
        Result &result = pairs[i]->result;
        result.set_scores(hypothesis, call.wants(ATTN_TEXT_WEIGHTS));
        if (links)
            result.link(pairs[i]->words[1], pairs[i]->words[0],
                        {hypothesis.weights, result.source.size()});
    }
}

} // namespace

attn_text_results score(const Call &call, bool by_words)
{
    const attn_texts &texts = call.texts;
    require(!texts.count ||
                (texts.targets && !std::count(texts.targets, texts.targets + texts.count, nullptr)),
            "targets: each source needs one");
    require(!by_words || call.translator.attends(),
            "the model has no attention, so it has no weights to align by");
    std::vector<Pair> pairs;
    std::vector<size_t> running;
    std::vector<size_t> lengths;
    for (int32_t item = 0; item < texts.count; item++) {
        call.check_interruption();
        pairs.push_back(read_pair(call, item, by_words));
        if (const Result &result = pairs.back().result; result.source.size()) {
            running.push_back(item);
            lengths.push_back(std::max(result.source.size(), result.target.tokens.size()));
        }
    }
    for (const std::vector<size_t> &indices : call.batches(lengths, 1)) {
        call.check_deadline();
        std::vector<Pair *> batch(indices.size());
        for (size_t i = 0; i < indices.size(); i++)
            batch[i] = &pairs[running[indices[i]]];
        score_batch(call, batch, by_words || call.wants(ATTN_TEXT_LINKS));
    }
    attn_text_results results;
    for (Pair &pair : pairs)
        results.items.emplace_back().push_back(std::move(pair.result));
    return results;
}

Result tokenize(const attn_translator &translator, int32_t side, std::string_view text,
                const Settings &settings)
{
    Result result;
    result.target = {std::string(text), encode(translator, side, text, settings)};
    return result;
}

} // namespace attn
