// The tags and entities of HTML and XML, BBCode's tags, and Markdown's marks.
#include "rules/markup/match.h"

namespace attn::markup
{

constexpr Text in_tag_name = LETTERS DIGITS "-_:.";

// The ">" of a tag, outside its quoted values.
static size_t tag_close(Text text, size_t at)
{
    for (; at < text.size() && !is_at(text, at, "<>"); at++)
        if (is_at(text, at, "\"'") && text[at - 1] == '=')
            at = std::min(text.find(text[at], at + 1), text.size());
    return is_at(text, at, ">") ? at : 0;
}

// After its name come only attributes, so that "a<b and c>d" has no tag.
static size_t match_element(Text text)
{
    constexpr Text switches = " async autofocus autoplay checked controls defer disabled download "
                              "hidden multiple open readonly required selected ";
    size_t name = 1 + is_at(text, 1, "/");
    if (!is_at(text, name, LETTERS DIGITS))
        return starts_with(text, "</>") ? 3 : 0;
    size_t after = skip(text, name, in_tag_name);
    size_t close = tag_close(text, after);
    if (!close)
        return 0;
    Text rest = text.substr(after, close - after);
    Text first = rest.substr(skip(rest, 0, " /"));
    bool has_attributes =
        is_at(rest, 0, " =") &&
        (rest.find('=') != Text::npos || is_among(switches, first.substr(0, first.find(' '))));
    return has_attributes || first.empty() ? close + 1 : 0;
}

static size_t match_bbcode(Text text)
{
    size_t name = 1 + is_at(text, 1, "/");
    size_t after = skip(text, name, LETTERS);
    bool is_known =
        is_among(" b i u s url color size quote img list ", text.substr(name, after - name));
    return is_known && is_at(text, after, "]=") ? match_between(text, "[", "]") : 0;
}

size_t match_tag(Text text)
{
    text = text.substr(0, longest_markup);
    if (text[0] != '<')
        return text[0] == '[' ? match_bbcode(text) : 0;
    return std::max({match_element(text), match_between(text, "<!--", "-->"),
                     match_between(text, "<![cdata[", "]]>"), match_between(text, "<!doctype", ">"),
                     match_between(text, "<?", "?>")});
}

Text tag_name(Text tag)
{
    size_t name = 1 + is_at(tag, 1, "/");
    return tag.substr(name, skip(tag, name, in_tag_name) - name);
}

bool is_block(Text name)
{
    return is_among(
        " article blockquote body caption dd div dl dt figcaption footer h1 h2 h3 h4 h5 h6 "
        "head header hr html li ol option p section table td th title tr ul ",
        name);
}

// &amp;, &#39; and &#x27;.
size_t match_entity(Text text)
{
    if (text[0] != '&')
        return 0;
    size_t end = skip(text, 1 + is_at(text, 1, "#"), LETTERS DIGITS);
    return end > 2 && is_at(text, end, ";") ? end + 1 : 0;
}

// Only those that a sentence cannot do without.
char sign_of(Text entity)
{
    if (is_among(" &nbsp; &#160; &#xa0; &ensp; &emsp; &thinsp; ", entity))
        return ' ';
    if (is_among(" &apos; &#39; &#039; &#x27; &rsquo; &#8217; ", entity))
        return '\'';
    return is_among(" &amp; &#38; ", entity) ? '&' : 0;
}

// [text](target), ![text](target) and [text][label].
static Ends match_link(Text text)
{
    size_t bang = text[0] == '!';
    size_t label = match_nested(text.substr(bang), "[]");
    if (!label)
        return {};
    Text rest = text.substr(bang + label);
    bool is_footnote = is_at(text, bang + 1, DIGITS);
    size_t target = std::max(match_nested(rest, "()"), is_footnote ? 0 : match_nested(rest, "[]"));
    return target ? Ends{bang + 1, bang + label - 1, target + 1} : Ends{};
}

// **text**, *text*, _text_ and ~~text~~, whose marks touch the words within and none outside.
static Ends match_emphasis(Text text)
{
    constexpr size_t most_marks = 3;
    text = text.substr(0, longest_markup);
    Text marks = text.substr(0, skip(text, 0, text.substr(0, 1)));
    size_t size = marks.size();
    if (size > most_marks || marks == "~" || !is_at(text, size, WORDY UNSPACED "[<{%`\""))
        return {};
    size_t close = text.find(marks, size);
    if (close == Text::npos || text[close - 1] == ' ' || is_at(text, close + size, WORDY))
        return {};
    bool is_special_name = marks == "__" && skip(text, 0, in_name) > close; // As "__init__" is.
    return is_special_name ? Ends{} : Ends{size, close, size};
}

Ends match_ends(Text text, char before)
{
    if (is_at(text, 0, "!["))
        return is_in(in_name, before) ? Ends{} : match_link(text);
    bool is_apart = before != text[0] && !is_in(WORDY, before);
    return is_at(text, 0, "*_~") && is_apart ? match_emphasis(text) : Ends{};
}

} // namespace attn::markup
