// What a program will replace: the fields of printf, of templates and of shells.
#include "rules/markup/match.h"

namespace attn::markup
{

// {0}, {count:d}, ${name}, %{name}, {{ name }}, {% tag %} and {n, plural, one {...} other {...}}.
static size_t match_braces(Text text)
{
    size_t open = is_at(text, 0, "$%#@");
    size_t size = match_nested(text.substr(open), "{}");
    return size ? open + size : 0;
}

// %s, %1$s, %-5.2f, %(name)s, %<name>d, %#@name@, %Y, %1, %L1, %NAME% and %%.
static size_t match_percent(Text text)
{
    text = text.substr(0, longest_markup);
    if (size_t size = is_at(text, 1, "%") ? 2 : match_between(text, "%#@", "@"))
        return size;
    size_t name = skip(text, 1, in_name);
    if (name > 3 && is_at(text, name, "%") && !is_at(text, name + 1, LETTERS))
        return name + 1;
    size_t key = std::max(match_nested(text.substr(1), "()"), match_nested(text.substr(1), "<>"));
    size_t at = skip(text, 1 + key, DIGITS "$-+#.*'");
    size_t letters = skip(text, at, LETTERS) - at;
    size_t sized = skip(text, at, "hlzjtq");
    if (is_at(text, sized, "sdiufgexo@")) // A unit may follow, as in "%dpx".
        return letters > 3 && !key && at == 1 ? at + letters : sized + 1;
    if (letters && at == 1 + key) // A name, as in "%count" and "%L1", or a part of a date.
        return skip(text, at, in_name);
    if (letters == 1)
        return at + 1;
    size_t digits = skip(text, 1, DIGITS);
    return digits > 1 && digits <= 3 && !is_at(text, digits, LETTERS) ? digits : 0;
}

// "$1" is an argument, unless it reads as a price.
static bool is_price(Text text)
{
    size_t end = skip(text, 1, DIGITS);
    if (end > 2 || is_at(text, end, LETTERS) ||
        (is_at(text, end, ".,-") && is_at(text, end + 1, DIGITS)))
        return true;
    Text next = text.substr(skip(text, end, " "));
    return is_among(" million billion trillion thousand per a an each ",
                    next.substr(0, skip(next, 0, LETTERS)));
}

// "$1" is too often an argument to be doubted, and the others mostly come with it.
bool is_lone_price(Text line, size_t at)
{
    constexpr size_t reach = 200;
    constexpr Text money =
        " cost costs price prices priced pay pays paid paying spend spends spent "
        "buy buys bought sell sells sold owe owes owed worth earn earns earned "
        "charge charges charged fee fees fare fares bill tip cash coupon "
        "discount donate donated cheap cheaper ";
    if (line[at] != '$' || !is_at(line, at + 1, "23456789"))
        return false;
    size_t first = at - std::min(at, reach);
    Text near = line.substr(first, at - first + reach);
    bool is_about_money = false;
    for (size_t i = 0; i < near.size(); i++) {
        if (starts_with(near.substr(i), "$1") && !is_price(near.substr(i)))
            return false;
        size_t end = skip(near, i, LETTERS);
        is_about_money = is_about_money || (end > i && is_among(money, near.substr(i, end - i)));
        i = std::max(i, end - (end > i));
    }
    // A message may leave out its first arguments, but hardly four of them.
    const char previous[] = {'$', static_cast<char>(line[at + 1] - 1), '\0'};
    return is_about_money || (line[at + 1] >= '5' && near.find(previous) == Text::npos);
}

// $HOME, $name$, $env:PATH, $(command), $1 and $@.
static size_t match_dollar(Text text)
{
    if (is_at(text, 1, "@?#*"))
        return 2;
    if (is_at(text, 1, DIGITS))
        return is_price(text) ? 0 : 2;
    if (size_t size = match_nested(text.substr(1), "()"))
        return 1 + size;
    size_t end = skip(text, starts_with(text, "$env:") ? 5 : 1, in_name);
    return end > 1 ? end + (is_at(text, end, "$") && !is_at(text, end + 1, in_name)) : 0;
}

// :name, :emoji:, @name and @string/name.
static size_t match_sigil(Text text)
{
    size_t end = skip(text, 1, in_name);
    if (!is_at(text, 1, LETTERS "_") || end < 3 || is_at(text, end, FOREIGN))
        return 0;
    return end + (is_at(text, end, text.substr(0, 1)) && !is_at(text, end + 1, in_name));
}

size_t match_placeholder(Text text, char before)
{
    if (size_t size = match_braces(text))
        return size;
    switch (text[0]) {
    case '%':
        return is_in(DIGITS, before) && !is_at(text, 1, "%") ? 0 : match_percent(text);
    case '$':
        return is_in(WORDY, before) && is_at(text, 1, DIGITS) ? 0 : match_dollar(text);
    case ':':
    case '@':
        return is_in(" (\"'", before) ? match_sigil(text) : 0;
    case '<':
        return match_between(text, "<%", "%>");
    case '[':
        return match_between(text, "[[", "]]");
    case '\\':
        return is_at(text, 1, "(") && match_nested(text.substr(1), "()")
                   ? 1 + match_nested(text.substr(1), "()")
                   : 0;
    default:
        return 0;
    }
}

bool is_positional(Text placeholder)
{
    if (placeholder[0] == '{')
        return is_at(placeholder, 1, "}:!");
    return placeholder[0] == '%' && placeholder.find_first_of("$({<_") == Text::npos &&
           is_in("sdiufgexocpr@", placeholder.back()) &&
           placeholder.size() - skip(placeholder, 1, DIGITS "-+#.*'hlzjtq") == 1;
}

bool is_number(Text placeholder)
{
    size_t size = placeholder.size();
    size_t type = size - 1 - (placeholder.back() == '}');
    bool is_typed = placeholder[0] == '%' ? placeholder[1] != '{' && placeholder.back() != '%'
                                          : placeholder.find(':') != Text::npos;
    if (is_typed && is_at(placeholder, type, "diuf") &&
        (size <= 4 || !is_at(placeholder, type - 1, "abcefgikmnoprstuvwxy")))
        return true;
    constexpr Text numbers = " n count num number total size amount min max limit percent seconds "
                             "minutes hours days ";
    for (size_t at = 0; at < size; at++) {
        size_t end = skip(placeholder, at, LETTERS);
        if (end > at && is_among(numbers, placeholder.substr(at, end - at)))
            return true;
        at = end;
    }
    return placeholder.find("count}") != Text::npos;
}

// In English, "have {0} new messages" and "{0} files were" have a number, whatever its name.
bool counts_plural(Text line, size_t first, size_t end)
{
    constexpr size_t reach = 48;
    Text before = line.substr(first - std::min(first, reach), std::min(first, reach));
    before = before.substr(0, before.find_last_not_of(' ') + 1);
    bool is_led = is_among(" are were have has contains found only than least most all last next ",
                           before.substr(before.rfind(' ') + 1));
    Text after = line.substr(end, reach);
    for (int words = 0; words < 2 && is_at(after, 0, " "); words++) {
        Text word = after.substr(1, skip(after, 1, LETTERS) - 1);
        after.remove_prefix(1 + word.size());
        if (word.size() > 3 && word.back() == 's' && !is_in("siu", word[word.size() - 2]))
            return is_led ||
                   (!words && (starts_with(after, " were ") || starts_with(after, " are ")));
        if (word.size() <= 2)
            break;
    }
    return false;
}

} // namespace attn::markup
