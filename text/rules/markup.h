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
    markup_kinds
};

struct Markup {
    size_t first, end; // In characters.
    MarkupKind kind;
    int depth; // 1 for a tag that opens, and -1 for one that closes.
};

// In order, and in linear time.
std::vector<Markup> find_markup(const Line &line);

} // namespace attn

#endif
