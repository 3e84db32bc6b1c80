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
    bool keeps_order = false; // Tags nest, and each %s takes the next argument.
    bool is_in_word = false;  // A letter of a word that the model does get.
    int depth = 0;            // The tags that it opens, less those that it closes.
};

struct Unreadable {
    std::vector<Literal> literals; // In order.
    std::vector<Span> lost;
};

// Takes the `unseen` characters and the `markup` out of the line. A word goes whole.
Unreadable take_literals(Line &line, const std::vector<bool> &unseen,
                         const std::vector<Markup> &markup, const Rules &rules);

// Finds the runs of `unseen` characters, for a model that gives them back as unknown tokens.
Unreadable mark_literals(const Line &line, const std::vector<bool> &unseen, const Rules &rules);

// The spans of those runs.
std::vector<Span> spans_of_runs(const Line &line, const std::vector<bool> &unseen);

} // namespace attn

#endif
