#include "tokens/escapes.h"

#include <algorithm>

namespace attn
{

constexpr UChar32 rare_mark = 0x2585;
constexpr UChar32 for_word_mark = 0x2028, for_rare_mark = 0x2029, for_bracket = '\v';

static bool spells_special_token(const Line &line, size_t at)
{
    std::string next = utf8_of(part_of(line, at, std::min(at + sizeof "<0x00>" - 1, line.size())));
    const auto names = {"<pad>", "<unk>", "<s>", "</s>", "<0x"};
    return std::any_of(names.begin(), names.end(),
                       [&](const char *name) { return next.rfind(name, 0) == 0; });
}

Line escaped(Line line)
{
    for (size_t i = 0; i < line.size(); i++) {
        UChar32 &code = line[i].code;
        if (code == word_mark)
            code = for_word_mark;
        else if (code == rare_mark)
            code = for_rare_mark;
        else if (code == '<' && spells_special_token(line, i))
            code = for_bracket;
    }
    return line;
}

UChar32 unescaped(UChar32 code)
{
    switch (code) {
    case for_word_mark:
        return word_mark;
    case for_rare_mark:
        return rare_mark;
    case for_bracket:
        return '<';
    default:
        return is_space(code) ? ' ' : code;
    }
}

} // namespace attn
