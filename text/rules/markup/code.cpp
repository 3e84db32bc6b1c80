// Code among prose: what is quoted as code, and what cannot be a word.
#include "rules/markup/match.h"

namespace attn::markup
{

// `code`, ``code`` and <code>code</code>.
size_t match_code_span(Text text)
{
    text = text.substr(0, longest_markup);
    if (text[0] == '`') {
        Text ticks = text.substr(0, skip(text, 0, "`"));
        size_t size = match_between(text, ticks, ticks);
        // In `this' way of quoting, the next backtick opens another quotation.
        bool is_quotation = is_at(text, size, WORDY) && is_at(text, size - ticks.size() - 1, " ");
        return is_quotation ? 0 : size;
    }
    Text name = text[0] == '<' && !is_at(text, 1, "/") ? tag_name(text) : Text();
    if (name.empty() || !is_among(" code kbd samp tt var pre script style ", name))
        return 0;
    return match_between(text, text.substr(0, 1 + name.size()), "</" + std::string(name) + ">");
}

// --dry-run, --level=3 and -v, but not a dash before a word.
static size_t match_option(Text text)
{
    size_t dashes = skip(text, 0, "-");
    size_t end = skip(text, dashes, LETTERS DIGITS "-_");
    if (dashes > 2 || !is_at(text, dashes, LETTERS) || (dashes == 1 && end > 3) ||
        is_at(text, end, FOREIGN "'"))
        return 0;
    if (is_at(text, end, "="))
        end = skip(text, end + 1, LETTERS DIGITS "-_/.,:=");
    return text.substr(0, end).find_last_not_of("-.,:") + 1;
}

// max_size, std::vector, os.path.join and print(), but not "file(s)" or "U.S.A".
static size_t match_name(Text text)
{
    size_t end = skip(text, 0, in_name);
    size_t shortest = end;
    int dots = 0;
    bool is_scoped = false;
    for (;;) {
        size_t joint = is_at(text, end, ".") ? 1 : 2 * starts_with(text.substr(end), "::");
        if (!joint || !is_at(text, end + joint, LETTERS "_"))
            break;
        size_t next = skip(text, end + joint, in_name);
        shortest = std::min(shortest, next - end - joint);
        dots += joint == 1;
        is_scoped = is_scoped || joint == 2;
        end = next;
    }
    Text name = text.substr(0, end);
    bool is_code = is_scoped || (dots >= 2 && shortest >= 2) ||
                   (name.find('_') != Text::npos && name.find_first_of(LETTERS) != Text::npos);
    size_t arguments = match_nested(text.substr(end), "()");
    if (is_at(text, end, FOREIGN) || !(is_code || arguments == 2))
        return 0;
    return end + arguments;
}

size_t match_identifier(Text text, char before)
{
    text = text.substr(0, longest_markup);
    if (text[0] == '-')
        return is_in(" (\"'[", before) ? match_option(text) : 0;
    return is_at(text, 0, LETTERS "_") ? match_name(text) : 0;
}

} // namespace attn::markup
