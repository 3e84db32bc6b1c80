// From text to tokens, each with the span that it came from.
#include <algorithm>

#include <sentencepiece_processor.h>

#include "base/failure.h"
#include "tokens/escapes.h"
#include "tokens/tokenizer.h"

namespace attn
{

static bool has_at(const Line &line, size_t at, const Line &part)
{
    auto same = [](const Character &a, const Character &b) { return a.code == b.code; };
    return at + part.size() <= line.size() &&
           std::equal(part.begin(), part.end(), line.data() + at, same);
}

// An unknown piece is named by its text.
//
// Protobuf's messages crash in their destructors after a failed allocation, and older releases of
// SentencePiece encode into one. So it is given a message of ours, which an exception abandons.
std::vector<std::string> Tokenizer::split(const Line &line) const
{
    std::string text = utf8_of(line);
    std::vector<std::string> names;
#ifdef ENCODES_INTO_MESSAGE
    auto *message = new sentencepiece::ImmutableSentencePieceText;
    auto status = processor->Encode(text, message->mutable_proto());
    std::unique_ptr<sentencepiece::ImmutableSentencePieceText> whole(message);
    for (size_t i = 0; i < whole->pieces_size(); i++)
        names.push_back(whole->pieces(static_cast<int>(i)).piece());
#else
    auto status = processor->Encode(text, &names);
#endif
    if (!status.ok())
        throw Failure(ATTN_BAD_FILE, "SentencePiece: " + std::string(status.message()));
    return names;
}

// The text as SentencePiece normalized it, and where in its bytes each piece ends.
Line Tokenizer::joined(const std::vector<std::string> &names, std::vector<size_t> *ends) const
{
    std::string text;
    for (const std::string &name : names) {
        const Piece *piece = name[0] == '<' ? &pieces[find(name)] : nullptr;
        text += piece && piece->kind == Kind::byte ? piece->surface : name;
        if (ends)
            ends->push_back(text.size());
    }
    return characters_of(text);
}

// Gives each character that SentencePiece has seen the span of the one in `line` that it was made
// of. Where the two differ, normalizing one cluster alone tells what became of it.
void Tokenizer::locate(Line &seen, const Line &line) const
{
    size_t at = 0;
    size_t next = 0;
    while (at < seen.size() && next < line.size()) {
        Span span = line[next].span;
        // Some white space is text to a tokenizer.
        bool is_kept = at + 1 < seen.size() && seen[at + 1].code == line[next].code;
        bool is_gap = is_space(line[next].code) && !is_kept;
        if (seen[at].code == line[next].code || (seen[at].code == word_mark && is_gap)) {
            seen[at++].span = line[next++].span;
            continue;
        }
        if (seen[at].code == word_mark) {
            seen[at++].span = {span.begin, span.begin};
            continue;
        }
        size_t end = next + 1;
        while (!is_gap && end < line.size() && is_attached(line[end].code))
            span.end = line[end++].span.end;
        Line form = is_gap ? Line() : joined(split(part_of(line, next, end)), nullptr);
        auto is_text = [](const Character &each) { return each.code != word_mark; };
        form.erase(form.begin(), std::find_if(form.begin(), form.end(), is_text));
        size_t count = has_at(seen, at, form) ? form.size() : 1;
        for (; count > 0; count--, span.begin = span.end)
            seen[at++].span = span;
        next = end;
    }
    for (; at < seen.size(); at++)
        seen[at].span = {line.back().span.end, line.back().span.end};
}

void Tokenizer::encode_plain(const Line &line, Tokens &tokens) const
{
    if (line.empty())
        return;
    std::vector<std::string> names = split(line);
    std::vector<size_t> ends;
    const Line seen = joined(names, &ends);
    Line located = seen;
    locate(located, line);
    size_t at = 0;
    for (size_t i = 0; i < names.size(); i++) {
        int32_t begin = at < seen.size() ? located[at].span.begin : line.back().span.end;
        Span span = {begin, begin};
        for (; at < seen.size() && static_cast<size_t>(seen[at].span.end) <= ends[i]; at++)
            span.end = located[at].span.end;
        tokens.add(find(names[i]), span);
    }
}

Tokens Tokenizer::encode(const Line &line) const
{
    Tokens tokens;
    if (added.empty()) {
        encode_plain(escapes ? escaped(line) : line, tokens);
        return tokens;
    }
    size_t first = 0;
    for (size_t at = 0; at < line.size();) {
        auto found = std::find_if(added.begin(), added.end(),
                                  [&](const auto &token) { return has_at(line, at, token.first); });
        if (found == added.end()) {
            at++;
            continue;
        }
        encode_plain(part_of(line, first, at), tokens);
        first = at + found->first.size();
        tokens.add(found->second, {line[at].span.begin, line[first - 1].span.end});
        at = first;
    }
    encode_plain(part_of(line, first, line.size()), tokens);
    return tokens;
}

} // namespace attn
