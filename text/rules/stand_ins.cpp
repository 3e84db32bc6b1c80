#include "rules/stand_ins.h"

#include <algorithm>

#include "base/poll.h"

namespace attn
{
namespace
{

// Gives names and numbers that the sentence does not have.
class Namer
{
  public:
    explicit Namer(const Line &line) : text(utf8_of(line))
    {
    }

    std::string name_for(const Markup &markup)
    {
        if (markup.sign)
            return {markup.sign};
        std::string name;
        do {
            poll();
            name = markup.is_number ? std::to_string(number += 2) : "X" + std::to_string(++names);
        } while (!find_stand_in(text, name, 0).empty());
        return name;
    }

  private:
    std::string text;
    int number = 35; // Models write small and round numbers out.
    int names = 0;
};

// "%d/%d" and "%H:%M" are one word.
bool are_joined(const Line &line, const Markup &left, const Markup &right)
{
    auto is_joint = [](const Character &each) {
        return each.code < 0x80 && !is_space(each.code) && !u_isalpha(each.code);
    };
    return right.is_word && right.first - left.end <= 1 &&
           std::all_of(line.data() + left.end, line.data() + right.first, is_joint);
}

// They would run into the stand-in's.
void take_digits(const Line &line, Markup &word, size_t least, size_t most)
{
    while (word.first > least && u_isdigit(line[word.first - 1].code))
        word.first--;
    while (word.end < most && u_isdigit(line[word.end].code))
        word.end++;
}

// Each word takes in those that it is joined to, and the tags that hold nothing else.
std::vector<Markup> whole_words(const Line &line, const std::vector<Markup> &markup)
{
    std::vector<Markup> result;
    for (size_t i = 0; i < markup.size(); i++) {
        size_t count = result.size();
        Markup each = markup[i];
        if (each.is_word && !each.sign)
            take_digits(line, each, count ? result.back().end : 0,
                        i + 1 < markup.size() ? markup[i + 1].first : line.size());
        Markup *last = count && result.back().is_word ? &result.back() : nullptr;
        if (last && are_joined(line, *last, each)) {
            last->end = each.end;
            last->sign = 0;
            last->is_positional = last->is_positional || each.is_positional;
        } else if (last && each.depth < 0 && last->end == each.first && count > 1 &&
                   result[count - 2].depth > 0 && result[count - 2].end == last->first) {
            last->first = result[count - 2].first;
            last->end = each.end;
            result.erase(result.end() - 2);
        } else {
            result.push_back(each);
        }
    }
    return result;
}

// Its characters share out the bytes of the markup, so that each of its tokens has some.
void append_stand_in(Line &result, const std::string &name, const Line &line, const Markup &markup)
{
    int32_t end = line[markup.end - 1].span.end;
    for (size_t i = 0; i < name.size(); i++) {
        size_t at = markup.first + i;
        Span span = at < markup.end ? line[at].span : Span{end, end};
        result.push_back({name[i], {span.begin, i + 1 < name.size() ? span.end : end}});
    }
}

} // namespace

bool can_read_stand_ins(const Tokenizer &tokenizer)
{
    std::vector<int32_t> ids = tokenizer.encode(characters_of("X1 0123456789")).ids;
    return std::count(ids.begin(), ids.end(), tokenizer.unknown_id()) == 0;
}

std::vector<Literal> put_stand_ins(Line &line, std::vector<Markup> &markup)
{
    std::vector<Literal> literals;
    std::vector<Markup> others;
    Namer namer(line);
    Line result;
    size_t done = 0;
    for (Markup each : whole_words(line, markup)) {
        result.insert(result.end(), line.data() + done, line.data() + each.first);
        done = each.end;
        if (!each.is_word) {
            result.insert(result.end(), line.data() + each.first, line.data() + each.end);
            each.first = result.size() - (each.end - each.first);
            each.end = result.size();
            others.push_back(each);
            continue;
        }
        Literal &literal = literals.emplace_back(literal_at(line, each.first, each.end));
        literal.is_positional = each.is_positional;
        literal.stand_in = namer.name_for(each);
        append_stand_in(result, literal.stand_in, line, each);
    }
    result.insert(result.end(), line.data() + done, line.data() + line.size());
    line = std::move(result);
    markup = std::move(others);
    return literals;
}

Span find_stand_in(std::string_view text, std::string_view stand_in, int32_t from)
{
    for (size_t at = text.find(stand_in, from); at != std::string_view::npos;
         at = text.find(stand_in, at + 1)) {
        Span span = {static_cast<int32_t>(at), static_cast<int32_t>(at + stand_in.size())};
        bool is_in_number = (u_isdigit(stand_in[0]) && u_isdigit(code_before(text, span.begin))) ||
                            (u_isdigit(stand_in.back()) && u_isdigit(code_at(text, span.end)));
        if (!is_in_number)
            return span;
    }
    return {};
}

bool is_invented(std::string_view stand_in)
{
    return stand_in.size() > 1;
}

} // namespace attn
