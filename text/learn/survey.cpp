// A model's rules, from what its training text has and lacks. Memory is bounded.
#include <attn/model.h>

#include "base/failure.h"
#include "learn/learn.h"
#include "rules/capitals.h"
#include "rules/sentences.h"

using namespace attn;

// Shares of the lines, as one in so many.
constexpr int64_t paragraphs_from = 10; // Single sentences have this few false breaks, too.
constexpr int64_t capitals_from = 20;
constexpr int64_t markup_from = 100;
constexpr int64_t letterless_from = 200;

using Kinds = std::bitset<markup_kinds>;

struct survey {
    // How often a short word with a full stop came before a break, and ended a line.
    struct Stops {
        int64_t inside = 0, last = 0;
    };

    void count_stop(const Line &line, size_t end);
    void add_source(const Line &line);
    void add(const Line &source, const Line &target);
    Kinds common_markup(int side) const;
    bool has_letterless() const;
    void describe_lines(Rules &rules) const;
    void add_characters(Rules &rules) const;

    Splitter splitter;
    Rules nothing_known;
    int64_t lines = 0, paragraphs = 0, in_capitals = 0;
    int64_t letterless = 0; // Sources with no letter that their targets do not just repeat.
    int64_t with_markup[2][markup_kinds] = {};
    std::map<std::string, Stops> stops;
    std::vector<bool> is_seen = std::vector<bool>(UCHAR_MAX_VALUE + 1);
    ScriptCounts scripts[2];
};

void survey::count_stop(const Line &line, size_t end)
{
    constexpr size_t longest = 4;
    constexpr size_t most_words = 50000;
    Line word = stopped_word(line, end);
    if (word.empty() || word.size() > longest || !u_isalpha(word[0].code))
        return;
    std::string text = utf8_of(word);
    if (stops.size() < most_words || stops.count(text))
        (end < line.size() ? stops[text].inside : stops[text].last)++;
}

void survey::add_source(const Line &line)
{
    lines++;
    std::vector<size_t> breaks = splitter.breaks(line, nothing_known);
    paragraphs += !breaks.empty();
    breaks.push_back(line.size());
    for (size_t end : breaks)
        count_stop(line, end);
    in_capitals += is_in_capitals(line);
    for (const Character &each : line)
        is_seen[each.code] = true;
}

void survey::add(const Line &source, const Line &target)
{
    add_source(source);
    letterless += !has_letter(source) && utf8_of(source) != utf8_of(target);
    for (int side = 0; side < 2; side++) {
        const Line &line = side ? target : source;
        Kinds kinds;
        for (const Markup &markup : find_markup(line))
            kinds.set(markup.kind);
        for (size_t kind = 0; kind < kinds.size(); kind++)
            with_markup[side][kind] += kinds[kind];
        scripts[side].add(line);
    }
}

Kinds survey::common_markup(int side) const
{
    Kinds kinds;
    for (size_t kind = 0; kind < kinds.size(); kind++)
        kinds[kind] = with_markup[side][kind] * markup_from >= lines;
    return kinds;
}

bool survey::has_letterless() const
{
    return letterless * letterless_from >= lines;
}

void survey::describe_lines(Rules &rules) const
{
    constexpr int64_t least_uses =
        3; // Of an abbreviation, for each line that it ends and one more.
    bool has_sentences = paragraphs * paragraphs_from < lines;
    rules.lines = has_sentences ? Rules::Lines::sentences : Rules::Lines::paragraphs;
    for (const auto &[word, counts] : stops)
        if (has_sentences && counts.inside >= least_uses * (counts.last + 1))
            rules.abbreviations.insert(word);
    rules.letterless = has_letterless();
    rules.known_markup = common_markup(0);
}

void survey::add_characters(Rules &rules) const
{
    std::vector<UChar32> alphabet;
    for (UChar32 code = 0; code <= UCHAR_MAX_VALUE; code++)
        if ((is_seen[code] || rules.has_seen(code)) && !is_space(code))
            alphabet.push_back(code);
    rules.alphabet = std::move(alphabet);
    for (int side = 0; side < 2; side++)
        rules.scripts[side].merge(scripts[side].common());
}

template <typename Change> static attn_status change_rules(attn_model *model, Change change)
{
    return guarded([&] {
        size_t size = 0;
        const auto *bytes = static_cast<const char *>(attn_model_asset(model, rules_asset, &size));
        Rules rules = read_rules({bytes, size});
        change(rules);
        std::string text = write_rules(rules);
        check(attn_model_set_asset(model, rules_asset, text.data(), text.size()));
    });
}

attn_status survey_create(struct survey **survey)
{
    return guarded([&] { *survey = std::make_unique<struct survey>().release(); });
}

void survey_free(struct survey *survey)
{
    delete survey;
}

attn_status survey_add(struct survey *survey, const char *source, size_t source_size,
                       const char *target, size_t target_size)
{
    return guarded([&] {
        survey->add(normalized(characters_of({source, source_size})),
                    normalized(characters_of({target, target_size})));
    });
}

attn_status store_rules(attn_model *model, const struct survey *survey,
                        const rule_settings *settings)
{
    return change_rules(model, [&](Rules &rules) {
        survey->describe_lines(rules);
        rules.prefix_apart = true;
        rules.source_end = settings->source_end;
        for (int side = 0; side < 2; side++)
            rules.escapes[side] = settings->is_lossless[side];
        if (!settings->is_rewritten)
            return;
        rules.normalizes = true;
        rules.lower = survey->in_capitals * capitals_from < survey->lines;
        survey->add_characters(rules);
    });
}

attn_status extend_rules(attn_model *model, const struct survey *survey, bool was_trained,
                         bool has_new_prefix)
{
    return change_rules(model, [&](Rules &rules) {
        if (survey->has_letterless() || !was_trained)
            rules.letterless = survey->has_letterless();
        rules.prefix_apart = rules.prefix_apart || has_new_prefix;
        rules.known_markup |= survey->common_markup(1);
        if (!rules.alphabet.empty())
            survey->add_characters(rules);
    });
}

attn_status raise_length_limit(attn_model *model, length_limit limit)
{
    return change_rules(model, [&](Rules &rules) {
        rules.max_length = std::max(rules.max_length, limit.tokens);
        rules.max_length_ratio = std::max(rules.max_length_ratio, limit.ratio);
    });
}
