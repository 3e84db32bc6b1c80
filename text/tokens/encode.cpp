// From text to tokens, each with the span that it came from.
#include <utility>

#include <unicode/utf8.h>

#include "base/poll.h"
#include "tokens/escapes.h"
#include "tokens/tokenizer.h"

namespace attn
{

// Joins each run of unknown characters.
static void fuse_unknown(std::vector<Cut> &cuts)
{
    size_t kept = 0;
    for (Cut cut : cuts) {
        kept -= kept && cut.is_unknown && cuts[kept - 1].is_unknown;
        cuts[kept++] = cut;
    }
    cuts.resize(kept);
}

class Tokenizer::Encoder
{
  public:
    Encoder(const Tokenizer &tokenizer, bool markers, std::vector<std::string> *missing)
        : tokenizer(tokenizer), segmenter(tokenizer.segmenter), markers(markers), missing(missing)
    {
    }

    Tokens encode(const Line &line)
    {
        for (const AddedTokens::Stretch &each : tokenizer.in_raw_text.split(line, markers)) {
            poll_at(turn++);
            if (each.id >= 0)
                add_token(line, each);
            else if (tokenizer.keeps_spaces)
                add_with_spaces(line, each.first, each.end);
            else
                add_text(part_of(line, each.first, each.end),
                         each.first ? Opening::token : Opening::text);
        }
        return std::move(tokens);
    }

  private:
    void add_token(const Line &line, const AddedTokens::Stretch &token)
    {
        tokens.add(token.id, {line[token.first].span.begin, line[token.end - 1].span.end});
    }

    // Each space beside an added token is a word mark, alone or at the start of the next word.
    void add_with_spaces(const Line &line, size_t first, size_t end)
    {
        int32_t mark = tokenizer.pieces.find("\u2581");
        Opening opening = first ? Opening::joined : Opening::text;
        if (segmenter.reads_bytes || mark < 0) {
            add_text(part_of(line, first, end), opening);
            return;
        }
        size_t last = end;
        while (end < line.size() && last > first && line[last - 1].code == ' ')
            last--;
        for (; first && first < last && line[first].code == ' '; first++) {
            if (opening == Opening::spaced)
                tokens.add(mark, line[first - 1].span);
            opening = Opening::spaced;
        }
        size_t word = tokens.size();
        add_text(part_of(line, first, last), opening);
        if (opening == Opening::spaced && word < tokens.size())
            tokens.spans[word].begin = line[first - 1].span.begin;
        for (; last < end; last++)
            tokens.add(mark, line[last].span);
    }

    void add_text(Line text, Opening opening)
    {
        const Line line = segmenter.pre_tokenizer->normalize(std::move(text));
        for (const AddedTokens::Stretch &each : tokenizer.in_normalized_text.split(line, markers)) {
            poll_at(turn++);
            if (each.id >= 0) {
                add_token(line, each);
                continue;
            }
            Chunks chunks = segmenter.pre_tokenizer->split(part_of(line, each.first, each.end),
                                                           each.first ? Opening::token : opening);
            size_t first = 0;
            for (size_t end : chunks.ends)
                add_chunk(&chunks.line[std::exchange(first, end)], chunks.line.data() + end);
        }
    }

    void add_chunk(const Character *first, const Character *end)
    {
        std::string text;
        for (const Character *each = first; each < end; each++)
            append_utf8(text, each->code);
        std::vector<Cut> cuts = segmenter.subwords->cut(text, markers);
        if (segmenter.fuses_unknown)
            fuse_unknown(cuts);
        size_t at = 0;
        for (Cut cut : cuts) {
            poll_at(turn++);
            std::string name = text.substr(at, cut.end - at);
            const Character *next = first;
            for (; at < cut.end; next++)
                at += U8_LENGTH(next->code);
            if (cut.is_unknown && segmenter.falls_back)
                add_bytes(first, next);
            else
                add_piece(name, {first->span.begin, next[-1].span.end}, cut.is_unknown);
            first = next;
        }
    }

    // A character's last byte has its span.
    void add_bytes(const Character *first, const Character *end)
    {
        for (const Character *each = first; each < end; each++) {
            poll_at(turn++);
            std::string bytes;
            append_utf8(bytes, each->code);
            for (size_t i = 0; i < bytes.size(); i++) {
                Span span = {each->span.begin, each->span.begin};
                add_piece(byte_name(bytes[i]), i + 1 < bytes.size() ? span : each->span, false);
            }
        }
    }

    // The vocabulary may know what the subwords do not, as Marian's does, and the reverse. But a
    // run of unknown characters that spells a special token's name is text all the same.
    void add_piece(const std::string &name, Span span, bool is_unknown)
    {
        int32_t id = markers && !is_unknown ? tokenizer.pieces.find(name) : tokenizer.find(name);
        id = id < 0 ? tokenizer.unknown_id() : id;
        if (id >= 0)
            tokens.add(id, span);
        if (!missing || id != tokenizer.unknown_id())
            return;
        if (is_unknown)
            for (const Character &each : characters_of(name))
                missing->emplace_back(each.span.of(name));
        else if (tokenizer.pieces.find(name) < 0)
            missing->push_back(name);
    }

    const Tokenizer &tokenizer;
    const Segmenter &segmenter;
    bool markers;
    std::vector<std::string> *missing;
    Tokens tokens;
    size_t turn = 0;
};

Tokens Tokenizer::encode(const Line &line, bool markers, std::vector<std::string> *missing) const
{
    Encoder encoder(*this, markers, missing);
    return escapes ? encoder.encode(escaped(line)) : encoder.encode(line);
}

} // namespace attn
