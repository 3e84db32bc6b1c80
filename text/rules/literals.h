// The parts of a sentence that a model cannot read, and that are carried over as they are.
#ifndef TEXT_RULES_LITERALS_H
#define TEXT_RULES_LITERALS_H

#include "rules/rules.h"

namespace attn
{

struct Literal {
    enum class Bond {
        none,
        left, // It is written onto the word before it, as a closing tag is.
        right
    };

    Span span;
    std::string text;
    Bond bond = Bond::none;
    bool space_before = false, space_after = false;
    bool is_tag = false;        // Tags must nest as they did.
    bool is_positional = false; // Each %s takes the next argument, so they keep their order.
    bool is_space = false;      // It alone parts two words, as "&nbsp;" may.
    int depth = 0;              // The tags that it opens, less those that it closes.

    // What the model gets in its place, if anything: an unknown token, or a word to copy.
    bool is_unknown = false;
    std::string stand_in;
    bool may_insert = true; // If the translation has nothing that stands for it.
};

struct Unreadable {
    std::vector<Literal> literals; // In order.
    std::vector<Span> lost;
};

// Characters `first` to `end` of the line, spaced as they are there.
Literal literal_at(const Line &line, size_t first, size_t end, int depth = 0);

// Takes the `unseen` characters and the `markup` out of the line. A word goes whole.
Unreadable take_literals(Line &line, const std::vector<bool> &unseen,
                         const std::vector<Markup> &markup, const Rules &rules);

// Finds the runs of `unseen` characters, which the model gets as unknown tokens. A letter of a word
// that the model does get may only replace such a token.
Unreadable mark_literals(const Line &line, const std::vector<bool> &unseen, const Rules &rules);

// The spans of those runs.
std::vector<Span> spans_of_runs(const Line &line, const std::vector<bool> &unseen);

} // namespace attn

#endif
