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

struct survey {
    // How often a short word with a full stop came before a break, and ended a line.
    struct Stops {
        int64_t inside = 0, last = 0;
    };

    void count_stop(const Line &line, size_t end);
    void add_source(const Line &line);
    Rules rules() const;

    Splitter splitter;
    Rules nothing_known;
    int64_t lines = 0, paragraphs = 0, in_capitals = 0;
    int64_t with_markup[markup_kinds] = {};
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
    std::bitset<markup_kinds> kinds;
    for (const Markup &markup : find_markup(line))
        kinds.set(markup.kind);
    for (size_t kind = 0; kind < kinds.size(); kind++)
        with_markup[kind] += kinds[kind];
    for (const Character &each : line)
        is_seen[each.code] = true;
    scripts[0].add(line);
}

Rules survey::rules() const
{
    constexpr int64_t least_uses =
        3; // Of an abbreviation, for each line that it ends and one more.
    Rules rules;
    rules.normalizes = rules.carries = true;
    bool has_sentences = paragraphs * paragraphs_from < lines;
    rules.lines = has_sentences ? Rules::Lines::sentences : Rules::Lines::paragraphs;
    for (const auto &[word, counts] : stops)
        if (has_sentences && counts.inside >= least_uses * (counts.last + 1))
            rules.abbreviations.insert(word);
    rules.lowers = in_capitals * capitals_from < lines;
    for (size_t kind = 0; kind < markup_kinds; kind++)
        rules.known_markup[kind] = with_markup[kind] * markup_from >= lines;
    for (UChar32 code = 0; code <= UCHAR_MAX_VALUE; code++)
        if (is_seen[code] && !is_space(code))
            rules.alphabet.push_back(code);
    for (int side = 0; side < 2; side++)
        rules.scripts[side] = scripts[side].common();
    return rules;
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
        survey->add_source(normalized(characters_of({source, source_size})));
        survey->scripts[1].add(characters_of({target, target_size}));
    });
}

attn_status store_rules(attn_model *model, const struct survey *survey,
                        const rule_settings *settings)
{
    return guarded([&] {
        Rules rules = survey ? survey->rules() : Rules();
        rules.source_end = settings->source_end;
        for (int side = 0; side < 2; side++)
            rules.escapes[side] = settings->is_lossless[side];
        if (settings->max_length) {
            rules.max_length = settings->max_length;
            rules.max_length_ratio = settings->max_length_ratio;
        }
        std::string text = write_rules(rules);
        if (!text.empty())
            check(attn_model_set_asset(model, rules_asset, text.data(), text.size()));
    });
}
