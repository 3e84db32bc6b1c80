// Each matcher takes the rest of a line, and returns the length of its match or 0. It sees a byte
// for each character: the ASCII ones in lower case, and one of three classes for the others.
#ifndef TEXT_RULES_MARKUP_MATCH_H
#define TEXT_RULES_MARKUP_MATCH_H

#include <algorithm>

#include "rules/markup.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define FOREIGN "\x80" // A letter or a mark, of a script that spaces its words.
#define UNSPACED "\x81"
#define OTHER "\x82"
#define WORDY LETTERS DIGITS FOREIGN

namespace attn::markup
{

using Text = std::string_view;

constexpr Text in_name = LETTERS DIGITS "_";
constexpr Text in_address = WORDY "-._%+";

inline bool is_in(Text characters, char one)
{
    return characters.find(one) != Text::npos;
}

inline bool is_at(Text text, size_t at, Text characters)
{
    return at < text.size() && is_in(characters, text[at]);
}

inline size_t skip(Text text, size_t at, Text characters)
{
    return std::min(text.find_first_not_of(characters, at), text.size());
}

inline bool starts_with(Text text, Text start)
{
    return text.substr(0, start.size()) == start;
}

// A space stands on either side of each word of the list.
inline bool is_among(Text list, Text word)
{
    return list.find(" " + std::string(word) + " ") != Text::npos;
}

// From `open` to the next `close`, unless another opens first.
inline size_t match_between(Text text, Text open, Text close)
{
    if (!starts_with(text, open))
        return 0;
    for (size_t at = open.size(); at < std::min<size_t>(text.size(), longest_markup); at++) {
        if (text[at] == close[0] && starts_with(text.substr(at), close))
            return at + close.size();
        if (text[at] == open[0] && starts_with(text.substr(at), open))
            break;
    }
    return 0;
}

// A bracket of the two in `pair`, to the one that closes it.
inline size_t match_nested(Text text, Text pair)
{
    constexpr int deepest = 8;
    int depth = 0;
    for (size_t at = 0; at < std::min<size_t>(text.size(), longest_markup); at++) {
        depth += (text[at] == pair[0]) - (text[at] == pair[1]);
        if (depth <= 0 || depth > deepest)
            return at && !depth ? at + 1 : 0;
    }
    return 0;
}

// tags.cpp
size_t match_tag(Text text);
size_t match_entity(Text text);
char sign_of(Text entity);
Text tag_name(Text tag);
bool is_block(Text name);

// Markdown's links and emphasis: the sizes of the two ends, and where the second starts.
struct Ends {
    size_t open = 0, close_at = 0, close = 0;
};
Ends match_ends(Text text, char before);

// placeholders.cpp
size_t match_placeholder(Text text, char before);
bool is_lone_price(Text line, size_t at);
bool is_positional(Text placeholder);
bool is_number(Text placeholder);
bool counts_plural(Text line, size_t first, size_t end);

// code.cpp
size_t match_code_span(Text text);
size_t match_identifier(Text text, char before);

// locations.cpp
size_t match_url(Text text);
size_t match_address(Text text);
size_t match_path(Text text, char before);

// What follows the start of a path, from one of its slashes on.
size_t match_folders(Text text);

} // namespace attn::markup

#endif
