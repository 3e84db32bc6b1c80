// Text that is meant for a machine, and so must not be translated.
#ifndef TEXT_RULES_MARKUP_H
#define TEXT_RULES_MARKUP_H

#include "base/unicode.h"

namespace attn
{

enum MarkupKind {
    markup_url,
    markup_address,
    markup_placeholder,
    markup_tag,
    markup_entity,
    markup_code,
    markup_path,
    markup_kinds
};

// The most characters between a pair of brackets or quotes, which keeps the search linear.
constexpr int32_t longest_markup = 1024;

struct Markup {
    size_t first, end; // In characters.
    MarkupKind kind;
    int depth = 0;              // 1 for a tag that opens, and -1 for one that closes.
    bool is_word = true;        // It has a part in the sentence, as a name has, and "<br>" has not.
    bool is_positional = false; // It takes the next argument, as "%s" and "{}" do.
    bool is_block = false;      // It opens or closes a paragraph, an item, a cell or the like.
    char sign = 0;              // The character that it shows as, if that is known: ' ' for "<br>".
    bool is_number = false;     // It will be replaced by one.
};

// In order, and in linear time.
std::vector<Markup> find_markup(const Line &line);

} // namespace attn

#endif
