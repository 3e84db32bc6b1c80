#include "rules/edits.h"

#include <algorithm>

#include "base/poll.h"

namespace attn
{

void show_unknown(Spelling &translation, int32_t fixed, int32_t unknown_id)
{
    constexpr std::string_view letter = "\u00aa";
    std::string text;
    int32_t done = 0;
    for (size_t row = 0; row < translation.tokens.size(); row++) {
        Span &span = translation.tokens.spans[row];
        int32_t shift = static_cast<int32_t>(text.size()) - done;
        bool is_shown =
            translation.tokens.ids[row] == unknown_id && span.empty() && span.end >= fixed;
        if (is_shown) {
            text.append(Span{done, span.end}.of(translation.text)).append(letter);
            done = span.end;
            translation.tokens.textual[row] = true;
        }
        span = {span.begin + shift, span.end + static_cast<int32_t>(text.size()) - done};
    }
    translation.text = text + translation.text.substr(done);
}

void erase_bytes(Spelling &translation, std::vector<Copy> &copies,
                 const std::vector<int32_t> &places)
{
    auto shift = [&](Span &span) {
        for (int32_t *at : {&span.begin, &span.end})
            *at -= static_cast<int32_t>(std::lower_bound(places.begin(), places.end(), *at) -
                                        places.begin());
    };
    std::for_each(translation.tokens.spans.begin(), translation.tokens.spans.end(), shift);
    for (Copy &copy : copies)
        shift(copy.target);
    std::string text;
    int32_t done = 0;
    for (int32_t place : places) {
        text += Span{done, place}.of(translation.text);
        done = place + 1;
    }
    translation.text = text + translation.text.substr(done);
}

std::vector<Copy> make_edits(const std::vector<Edit> &edits, Spelling &translation)
{
    std::vector<Copy> copies;
    std::vector<Span> &spans = translation.tokens.spans;
    const std::vector<Span> old = spans;
    std::string text;
    int32_t done = 0;
    for (const Edit &edit : edits) {
        poll();
        text += Span{done, edit.replaced.begin}.of(translation.text);
        bool is_spaced = !text.empty() && text.back() == ' ';
        text += edit.space_before && !is_spaced ? " " : "";
        auto begin = static_cast<int32_t>(text.size());
        text += edit.literal ? edit.literal->text : "";
        auto end = static_cast<int32_t>(text.size());
        if (edit.literal)
            copies.push_back({edit.literal->span, {begin, end}});
        text += edit.space_after ? " " : "";
        done = edit.replaced.end;
        int32_t shift = static_cast<int32_t>(text.size()) - done;
        // The first of the tokens that are replaced takes the whole literal.
        for (size_t i = 0; i < spans.size(); i++) {
            bool is_first = old[i].begin <= edit.replaced.begin && old[i].end > edit.replaced.begin;
            if (is_first && !edit.replaced.empty())
                spans[i].end = std::max(old[i].end + shift, end);
            else if (old[i].end > done || old[i].begin >= done)
                spans[i] = {std::max(old[i].begin, done) + shift, old[i].end + shift};
            else if (old[i].end > edit.replaced.begin)
                spans[i] = {end, end};
        }
    }
    translation.text = text + translation.text.substr(done);
    return copies;
}

} // namespace attn
