// Each matcher takes the rest of a line, and returns the length of its match or 0. It sees a byte
// for each character: the ASCII ones in lower case, and one of three classes for the others.
#include "rules/markup.h"

#include <algorithm>

namespace attn
{
namespace
{

using Text = std::string_view;

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define FOREIGN "\x80" // A letter or a mark, of a script that spaces its words.
#define UNSPACED "\x81"
#define OTHER "\x82"

constexpr Text alphanumeric = LETTERS DIGITS;
constexpr Text in_host = LETTERS DIGITS FOREIGN "-.";
constexpr Text in_address = LETTERS DIGITS FOREIGN "-._%+";
constexpr size_t longest_bracketed = 512;

char class_of(UChar32 code)
{
    if (is_space(code))
        return ' ';
    if (code < 0x80)
        return static_cast<char>(code >= 'A' && code <= 'Z' ? code - 'A' + 'a' : code);
    if (!is_wordy(code) && !is_attached(code))
        return *OTHER;
    return is_unspaced(code) ? *UNSPACED : *FOREIGN;
}

bool is_at(Text text, size_t at, Text characters)
{
    return at < text.size() && characters.find(text[at]) != Text::npos;
}

size_t skip(Text text, size_t at, Text characters)
{
    return std::min(text.find_first_not_of(characters, at), text.size());
}

bool starts_with(Text text, Text start)
{
    return text.substr(0, start.size()) == start;
}

// A name with a dot inside it.
Text host_at(Text text, size_t at)
{
    Text host = text.substr(at, skip(text, at, in_host) - at);
    host = host.substr(0, host.find_last_not_of(".-") + 1);
    return host.find('.') != Text::npos && host[0] != '.' ? host : Text();
}

bool starts_url(Text text)
{
    size_t scheme = skip(text, 0, LETTERS);
    if (scheme && starts_with(text.substr(scheme), "://"))
        return is_at(text, scheme + 3, LETTERS DIGITS FOREIGN UNSPACED "/[");
    if (starts_with(text, "mailto:"))
        return is_at(text, scheme + 1, in_address);
    Text host = host_at(text, 0);
    Text domain = host.substr(host.rfind('.') + 1);
    const auto domains = {"com", "org", "net", "edu", "gov", "io"};
    return starts_with(host, "www.") || std::count(domains.begin(), domains.end(), domain);
}

// Punctuation at its end is the sentence's, as is a bracket that it did not open. Text that is
// written without spaces goes on at once, so its letters count only where a path has just begun.
size_t match_url(Text text)
{
    if (!starts_url(text))
        return 0;
    size_t kept = 0;
    int depth = 0;
    for (size_t at = 0; at < text.size() && !is_at(text, at, " <>\"" OTHER); at++) {
        depth += is_at(text, at, "([{") - is_at(text, at, ")]}");
        if (depth < 0 || (is_at(text, at, UNSPACED) && !is_at(text, at - 1, "/=#" UNSPACED)))
            break;
        if (!is_at(text, at, ".,;:!?'"))
            kept = at + 1;
    }
    return kept;
}

size_t match_address(Text text)
{
    size_t name = skip(text, 0, in_address);
    Text host = name && is_at(text, name, "@") ? host_at(text, name + 1) : Text();
    return host.empty() ? 0 : name + 1 + host.size();
}

// {0}, {count:d}, ${name}, %{name} and {{ name }}.
size_t match_braces(Text text)
{
    text = text.substr(0, longest_bracketed);
    size_t open = is_at(text, 0, "$%#");
    size_t inside = skip(text, open, "{");
    size_t braces = inside - open;
    size_t close = braces ? text.find_first_of(braces > 1 ? "{}" : "{} ", inside) : Text::npos;
    return close != Text::npos && skip(text, close, "}") - close >= braces ? close + braces : 0;
}

// %s, %1$s, %-5.2f, %(name)s, %1 and %NAME%.
size_t match_percent(Text text)
{
    if (!is_at(text, 0, "%"))
        return 0;
    size_t name = skip(text, 1 + is_at(text, 1, "("), LETTERS DIGITS "_");
    if (name > 3 && text[1] != '(' && is_at(text, name, "%"))
        return name + 1;
    size_t at = is_at(text, 1, "(") && is_at(text, name, ")") ? name + 1 : 1;
    at = skip(text, skip(text, at, DIGITS "$-+#.*"), "hlz");
    if (is_at(text, at, "sdiufgexcpr@") && !is_at(text, at + 1, LETTERS FOREIGN))
        return at + 1;
    return is_at(text, 1, DIGITS) && !is_at(text, 2, alphanumeric) ? 2 : 0;
}

// After its name come only attributes, so that "a<b and c>d" has no tag.
size_t match_tag(Text text)
{
    text = text.substr(0, longest_bracketed);
    size_t name = 1 + is_at(text, 1, "/");
    if (!is_at(text, 0, "<") || !is_at(text, name, alphanumeric))
        return 0;
    size_t after = skip(text, name, LETTERS DIGITS "-_:");
    size_t close = text.find_first_of("<>", after);
    if (!is_at(text, close, ">"))
        return 0;
    Text rest = text.substr(after, close - after);
    bool has_attributes = is_at(rest, 0, " =") && rest.find('=') != Text::npos;
    return has_attributes || skip(rest, 0, " /") == rest.size() ? close + 1 : 0;
}

Markup match(Text line, size_t at)
{
    Text rest = line.substr(at);
    if (size_t size = match_tag(rest))
        return {at, at + size, markup_tag, rest[1] == '/' ? -1 : rest[size - 2] != '/'};
    bool is_percentage = is_at(line, at - 1, DIGITS);
    if (size_t size = std::max(match_braces(rest), is_percentage ? 0 : match_percent(rest)))
        return {at, at + size, markup_placeholder, 0};
    if (is_at(line, at - 1, in_address) || !is_at(rest, 0, LETTERS DIGITS FOREIGN))
        return {at, at, markup_kinds, 0};
    if (size_t size = match_address(rest))
        return {at, at + size, markup_address, 0};
    return {at, at + match_url(rest), markup_url, 0};
}

} // namespace

std::vector<Markup> find_markup(const Line &line)
{
    std::string classes;
    for (const Character &each : line)
        classes += class_of(each.code);
    std::vector<Markup> found;
    // Most lines have nothing that any markup needs.
    if (classes.find_first_of("<{%:") == Text::npos && classes.find('.') + 1 >= classes.size())
        return found;
    for (size_t at = 0; at < classes.size();) {
        Markup markup = match(classes, at);
        if (markup.end > at)
            found.push_back(markup);
        at = std::max(markup.end, at + 1);
    }
    return found;
}

} // namespace attn
