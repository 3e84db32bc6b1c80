// Tries the matchers of markup/ at each place, and tells the tags that are words from the others.
#include <map>

#include "base/poll.h"
#include "rules/markup/match.h"

namespace attn
{
namespace
{

using namespace markup;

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

// "\n" and "\t", as a program's strings have them.
size_t match_escape(const Line &line, Text classes, size_t at)
{
    if (classes[at] != '\\' || !is_at(classes, at + 1, "nrt") || !u_islower(line[at + 1].code))
        return 0;
    return 2;
}

Markup match_bracketed(Text line, size_t at, char before)
{
    Text rest = line.substr(at);
    if (size_t size = match_code_span(rest))
        return {at, at + size, markup_code};
    if (size_t size = match_tag(rest)) {
        bool is_alone = is_at(rest, 1, "!?") || rest[size - 2] == '/' ||
                        is_among(" br hr img wbr ", tag_name(rest));
        Markup tag = {at, at + size, markup_tag, rest[1] == '/' ? -1 : !is_alone, false};
        tag.is_block = rest[0] == '<' && is_block(tag_name(rest));
        tag.sign = tag_name(rest) == "br" ? ' ' : 0;
        return tag;
    }
    if (size_t size = match_entity(rest)) {
        Markup entity = {at, at + size, markup_entity};
        entity.sign = sign_of(rest.substr(0, size));
        entity.is_word = entity.sign && entity.sign != ' ';
        return entity;
    }
    size_t size = match_placeholder(rest, before);
    if (!size || (!is_at(rest, size, "/\\") && is_lone_price(line, at)))
        return {at, at, markup_kinds};
    // "$HOME/bin" is a path, and "%d/%d" is not.
    if (is_at(rest, size, "/\\") && is_at(rest, size + 1, LETTERS "._") &&
        !(rest[size] == '\\' && rest[size + 1] == 'n'))
        return {at, at + size + match_folders(rest.substr(size)), markup_path};
    Text found = rest.substr(0, size);
    Markup field = {at, at + size, markup_placeholder};
    field.is_positional = is_positional(found);
    field.is_number = is_number(found) || counts_plural(line, at, field.end);
    return field;
}

// What starts where a word could.
Markup match_bare(Text line, size_t at, char before)
{
    Text rest = line.substr(at);
    if (is_at(rest, 0, WORDY)) {
        if (size_t size = match_address(rest))
            return {at, at + size, markup_address};
        if (size_t size = match_url(rest))
            return {at, at + size, markup_url};
    }
    size_t path = match_path(rest, before);
    size_t name = match_identifier(rest, before);
    return {at, at + std::max(path, name), path >= name ? markup_path : markup_code};
}

class Finder
{
  public:
    explicit Finder(const Line &line) : line(line)
    {
        for (const Character &each : line)
            classes += class_of(each.code);
    }

    std::vector<Markup> find();

  private:
    Markup match(size_t at, bool follows_markup);
    void find_words(std::vector<Markup> &found) const;

    const Line &line;
    std::string classes;
    std::vector<Markup> closers; // Of the Markdown that is open, the nearest last.
};

Markup Finder::match(size_t at, bool follows_markup)
{
    if (!closers.empty() && closers.back().first == at) {
        Markup closer = closers.back();
        closers.pop_back();
        return closer;
    }
    Text text = Text(classes).substr(0, closers.empty() ? Text::npos : closers.back().first);
    char before = at ? text[at - 1] : ' ';
    if (Ends ends = match_ends(text.substr(at), before); ends.open) {
        size_t close = at + ends.close_at;
        closers.push_back({close, close + ends.close, markup_tag, -1, false});
        return {at, at + ends.open, markup_tag, 1, false};
    }
    if (is_at(text, at, "`<[&{%$#@:\\"))
        if (Markup found = match_bracketed(text, at, before); found.end > at)
            return found;
    if (size_t size = match_escape(line, text, at)) {
        Markup escape = {at, at + size, markup_entity, 0, false};
        escape.sign = ' ';
        return escape;
    }
    bool is_in_word = is_in(in_address, before) && !(follows_markup && before == '_');
    if (is_in_word || is_at(text, at, " " UNSPACED OTHER) || is_in("/\\", before))
        return {at, at, markup_kinds};
    return match_bare(text, at, before);
}

// A tag that nothing closes, and that stands where a word would, is spoken of or is to be filled
// in: "the <body> element", "copy <file> there".
void Finder::find_words(std::vector<Markup> &found) const
{
    std::map<Text, std::vector<Markup *>> open;
    for (Markup &each : found) {
        if (each.kind != markup_tag || classes[each.first] != '<' || !each.depth)
            continue;
        std::vector<Markup *> &named = open[tag_name(Text(classes).substr(each.first))];
        if (each.depth > 0)
            named.push_back(&each);
        else if (!named.empty())
            named.pop_back();
    }
    for (const auto &[name, tags] : open) {
        for (Markup *tag : tags) {
            bool is_last = tag->end == line.size();
            bool goes_on = tag->end + 1 < line.size() && u_islower(line[tag->end + 1].code);
            bool starts = tag->first ? is_at(classes, tag->first - 1, " (\"'=") : goes_on;
            if (starts && (is_last || is_at(classes, tag->end, " .,;:!?)\"'")))
                *tag = {tag->first, tag->end, markup_tag};
        }
    }
}

std::vector<Markup> Finder::find()
{
    std::vector<Markup> found;
    for (size_t at = 0, turn = 0; at < classes.size(); turn += 16) {
        poll_at(turn + 15); // A match may look a long way ahead.
        Markup markup = match(at, !found.empty() && found.back().end == at);
        if (markup.end > at)
            found.push_back(markup);
        at = std::max(markup.end, at + 1);
    }
    find_words(found);
    return found;
}

} // namespace

std::vector<Markup> find_markup(const Line &line)
{
    // Most lines have nothing that any markup needs.
    for (size_t at = 0; at < line.size(); at++) {
        char sign = line[at].code < 0x80 ? static_cast<char>(line[at].code) : ' ';
        bool joins = at + 1 < line.size() && !is_space(line[at + 1].code);
        bool leads = at == 0 || !is_wordy(line[at - 1].code);
        if (is_in("`<[&{%$@\\/*_~(", sign) || (joins && is_in(leads ? ".:-" : ".:", sign)))
            return Finder(line).find();
    }
    return {};
}

} // namespace attn
