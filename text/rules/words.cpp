#include "rules/words.h"

namespace attn
{

static bool starts_word(std::string_view text, Span previous, Span next)
{
    if (previous.end < next.begin) // White space, or something that the model did not get.
        return true;
    UChar32 first = code_at(text, next.begin);
    return !is_attached(first) &&
           (is_unspaced(first) || is_unspaced(code_before(text, previous.end)));
}

// Splits off the last word's last tokens, if they are all punctuation.
static void set_marks_apart(Words &words, std::string_view text, const Tokens &tokens)
{
    Word &word = words.back();
    size_t first = word.end;
    auto is_mark = [&](Span span) {
        return u_ispunct(code_at(text, span.begin)) && u_ispunct(code_before(text, span.end));
    };
    while (first > word.first && tokens.spans[first - 1].begin > word.span.begin &&
           !tokens.spans[first - 1].empty() && is_mark(tokens.spans[first - 1]))
        first--;
    if (first == word.end || first == word.first)
        return;
    Word marks = {{tokens.spans[first].begin, word.span.end}, first, word.end};
    word.span.end = marks.span.begin;
    word.end = first;
    words.push_back(marks);
}

Words words_of(std::string_view text, const Tokens &tokens, bool marks_apart)
{
    Words words;
    size_t first = 0; // A token with no text of its own goes with the next one.
    for (size_t i = 0; i < tokens.size(); i++) {
        Span span = trimmed(text, tokens.spans[i]);
        if (!tokens.textual[i])
            first = i + 1;
        if (span.empty() || !tokens.textual[i])
            continue;
        if (!words.empty() && words.back().end == first &&
            !starts_word(text, words.back().span, span)) {
            words.back().span.end = span.end;
            words.back().end = i + 1;
        } else {
            if (marks_apart && !words.empty())
                set_marks_apart(words, text, tokens);
            words.push_back({span, first, i + 1});
        }
        first = i + 1;
    }
    if (marks_apart && !words.empty())
        set_marks_apart(words, text, tokens);
    return words;
}

double Attention::between(const Word &target, const Word &source) const
{
    double sum = 0;
    for (size_t row = target.first; row < target.end; row++)
        for (size_t column = source.first; column < source.end; column++)
            sum += weights[row * columns + column];
    return sum > 0 ? sum / static_cast<double>(target.end - target.first) : 0;
}

int32_t Attention::strongest(const Word &target, const Words &sources) const
{
    int32_t best = -1;
    double most = 0;
    for (size_t i = 0; i < sources.size(); i++) {
        if (double weight = between(target, sources[i]); weight > most) {
            best = static_cast<int32_t>(i);
            most = weight;
        }
    }
    return best;
}

} // namespace attn
