// What the text rules know about a model. The defaults are those of a model that says nothing.
#ifndef TEXT_RULES_RULES_H
#define TEXT_RULES_RULES_H

#include <bitset>
#include <map>
#include <optional>
#include <set>

#include "rules/markup.h"

namespace attn
{

constexpr const char *rules_asset = "text.rules";

using Scripts = std::set<UScriptCode>;

// Counts letters, to find the scripts that a text is written in.
class ScriptCounts
{
  public:
    void add(const Line &line);
    Scripts common() const;

  private:
    std::map<UScriptCode, int64_t> counts;
};

struct Rules {
    enum class Lines {
        unknown,
        sentences,
        paragraphs
    };

    bool normalizes = false;
    bool escapes[2] = {false, false}; // By side.
    int32_t source_end = -1;          // The model's end token, if negative.
    int32_t max_length = 10, max_length_ratio = 2;

    Lines lines = Lines::unknown; // What each line of the training text was.
    std::set<std::string, std::less<>> abbreviations;
    std::optional<bool> letterless; // Whether it had lines with no letter to translate.
    bool prefix_apart = false;      // Whether it had a word's boundary after any source prefix.

    std::optional<bool> split, lower, carry; // Unless they are left to suit the model.

    std::vector<UChar32> alphabet; // The source's, sorted. If empty, the tokenizer decides.
    std::bitset<markup_kinds> known_markup;
    Scripts scripts[2];

    bool has_seen(UChar32 code) const;
};

// The asset: lines NAME=VALUE, for the fields that differ from their defaults. Of two lines for a
// field that is not a list, the later holds.
std::string write_rules(const Rules &rules);
Rules read_rules(std::string_view text);

} // namespace attn

#endif
