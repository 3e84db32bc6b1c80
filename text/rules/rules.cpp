#include "rules/rules.h"

#include <algorithm>
#include <charconv>

#include "base/failure.h"

namespace attn
{

void ScriptCounts::add(const Line &line)
{
    for (const Character &each : line)
        if (UScriptCode script = script_of(each.code); script != USCRIPT_COMMON)
            counts[script]++;
}

Scripts ScriptCounts::common() const
{
    constexpr int64_t one_in = 20;
    int64_t total = 0;
    for (auto [script, count] : counts)
        total += count;
    Scripts scripts;
    for (auto [script, count] : counts)
        if (count * one_in >= total)
            scripts.insert(script);
    return scripts;
}

bool Rules::has_seen(UChar32 code) const
{
    return is_space(code) || std::binary_search(alphabet.begin(), alphabet.end(), code);
}

// Each field's value as text. Lists are separated by spaces.
namespace
{

using KnownMarkup = decltype(Rules::known_markup);
using WordSet = decltype(Rules::abbreviations);

const char *const switch_names[] = {"no", "yes"};
const char *const line_names[] = {"unknown", "sentences", "paragraphs"};
const char *const markup_names[markup_kinds] = {"url",    "address", "placeholder", "tag",
                                                "entity", "code",    "path"};

struct Invalid : std::exception {
};

std::string_view take_until(std::string_view &text, char separator)
{
    std::string_view first = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(first.size() + 1, text.size()));
    return first;
}

void list(std::string &text, std::string_view word)
{
    text.append(text.empty() ? "" : " ").append(word);
}

template <size_t count> size_t index_of(std::string_view name, const char *const (&names)[count])
{
    size_t index = std::find(names, names + count, name) - names;
    if (index == count)
        throw Invalid();
    return index;
}

std::string written(bool value)
{
    return switch_names[value];
}

void read(std::string_view text, bool &value)
{
    value = index_of(text, switch_names);
}

std::string written(std::optional<bool> value)
{
    return value ? written(*value) : "";
}

void read(std::string_view text, std::optional<bool> &value)
{
    read(text, value.emplace());
}

std::string written(int32_t value)
{
    return std::to_string(value);
}

void read(std::string_view text, int32_t &value)
{
    auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || value < 0)
        throw Invalid();
}

std::string written(Rules::Lines value)
{
    return line_names[static_cast<int>(value)];
}

void read(std::string_view text, Rules::Lines &value)
{
    value = static_cast<Rules::Lines>(index_of(text, line_names));
}

std::string written(const WordSet &words)
{
    std::string text;
    for (const std::string &word : words)
        list(text, word);
    return text;
}

void read(std::string_view text, WordSet &words)
{
    while (!text.empty())
        words.emplace(take_until(text, ' '));
}

std::string written(const KnownMarkup &kinds)
{
    std::string text;
    for (size_t kind = 0; kind < kinds.size(); kind++)
        if (kinds[kind])
            list(text, markup_names[kind]);
    return text;
}

void read(std::string_view text, KnownMarkup &kinds)
{
    while (!text.empty())
        kinds.set(index_of(take_until(text, ' '), markup_names));
}

std::string written(const Scripts &scripts)
{
    std::string text;
    for (UScriptCode script : scripts)
        list(text, uscript_getShortName(script));
    return text;
}

// A script that is newer than the ICU at hand matches no letter.
void read(std::string_view text, Scripts &scripts)
{
    while (!text.empty()) {
        std::string name(take_until(text, ' '));
        scripts.insert(
            static_cast<UScriptCode>(u_getPropertyValueEnum(UCHAR_SCRIPT, name.c_str())));
    }
}

std::string written(const std::vector<UChar32> &alphabet)
{
    std::string text;
    for (UChar32 code : alphabet)
        append_utf8(text, code);
    return text;
}

void read(std::string_view text, std::vector<UChar32> &alphabet)
{
    for (const Character &each : characters_of(text))
        alphabet.push_back(each.code);
    std::sort(alphabet.begin(), alphabet.end());
}

template <typename AnyRules, typename Visit> void for_each_field(AnyRules &rules, Visit visit)
{
    visit("nfc", rules.normalizes);
    visit("source-escapes", rules.escapes[0]);
    visit("target-escapes", rules.escapes[1]);
    visit("source-end", rules.source_end);
    visit("max-length", rules.max_length);
    visit("max-length-ratio", rules.max_length_ratio);
    visit("lines", rules.lines);
    visit("abbreviations", rules.abbreviations);
    visit("letterless", rules.letterless);
    visit("prefix-apart", rules.prefix_apart);
    visit("split", rules.split);
    visit("lower", rules.lower);
    visit("carry", rules.carry);
    visit("known-markup", rules.known_markup);
    visit("source-scripts", rules.scripts[0]);
    visit("target-scripts", rules.scripts[1]);
    visit("alphabet", rules.alphabet);
}

} // namespace

std::string write_rules(const Rules &rules)
{
    const Rules defaults;
    std::map<std::string_view, std::string> implied;
    for_each_field(defaults,
                   [&](const char *name, auto &value) { implied[name] = written(value); });
    std::string text;
    for_each_field(rules, [&](const char *name, auto &value) {
        if (written(value) != implied[name])
            text += name + ("=" + written(value)) + "\n";
    });
    return text;
}

Rules read_rules(std::string_view text)
{
    Rules rules;
    while (!text.empty()) {
        std::string_view line = take_until(text, '\n');
        std::string_view value = line;
        std::string_view key = take_until(value, '=');
        std::string quoted = rules_asset + (": '" + std::string(line.substr(0, 80))) + "' ";
        bool is_known = false;
        try {
            if (key.size() == line.size())
                throw Invalid();
            for_each_field(rules, [&](const char *name, auto &field) {
                if (key == name)
                    read(value, field);
                is_known = is_known || key == name;
            });
        } catch (const Invalid &) {
            throw Failure(ATTN_BAD_FILE, quoted + "is not a valid rule");
        }
        if (!is_known)
            throw Failure(ATTN_UNSUPPORTED, quoted + "is a rule of a later release");
    }
    return rules;
}

} // namespace attn
