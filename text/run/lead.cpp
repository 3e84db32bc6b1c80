#include "run/lead.h"

#include <algorithm>

#include "base/failure.h"
#include "base/poll.h"

namespace attn
{
namespace
{

void add_marks(Tokens &tokens, const std::vector<int32_t> &ids, int32_t at)
{
    for (int32_t id : ids)
        tokens.add(id, {at, at}, false);
}

// Characters that are not the caller's, and so have an empty span.
Line inserted(std::string_view text, int32_t at)
{
    Line line = characters_of(text);
    for (Character &each : line)
        each.span = {at, at};
    return line;
}

// SentencePiece starts any text as it would after a space. Others must be shown the space.
bool implies_space(const Tokenizer &tokenizer)
{
    Tokens twice = tokenizer.encode(characters_of("a"));
    twice.append(Tokens(twice));
    return tokenizer.unknown_id() == twice.ids.back() ||
           tokenizer.encode(characters_of("a a")).ids == twice.ids;
}

} // namespace

Lead::Lead(const attn_translator &translator, const Settings &settings, std::string_view source,
           const std::string &name)
    : translator(translator), settings(settings), languages(settings.languages)
{
    const Pretrained &pretrained = translator.pretrained;
    Span span = leading_tag(source);
    std::string_view code = span.of(source);
    if (takes_tags_like(translator, code) &&
        !(settings.generates && settings.wants(ATTN_TEXT_PLAIN)) &&
        (!settings.generates || pretrained.find_language(ATTN_TEXT_TARGET, code))) {
        try {
            languages[ATTN_TEXT_TARGET] = &pretrained.language(ATTN_TEXT_TARGET, code);
        } catch (const Failure &failure) {
            throw Failure(failure.status, name + ": " + failure.what());
        }
        tag = span;
        start = span.end;
    }
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET})
        frames[side] = pretrained.frame(side, languages);
}

bool Lead::has_slot(int32_t side, int32_t slot) const
{
    const Frame &frame = translator.pretrained.templates[side];
    return std::count(frame.before.begin(), frame.before.end(), slot) ||
           std::count(frame.after.begin(), frame.after.end(), slot);
}

void Lead::require_languages(int32_t side) const
{
    const Pretrained &pretrained = translator.pretrained;
    bool starts = side == ATTN_TEXT_TARGET && pretrained.starts_from_language;
    const bool uses[] = {has_slot(side, source_language_slot),
                         has_slot(side, target_language_slot) || starts};
    const bool needs[] = {pretrained.needs_languages || !settings.generates,
                          pretrained.needs_languages};
    for (int32_t each : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET})
        if (needs[each] && uses[each] && !languages[each] && !pretrained.languages[each].empty())
            (void)pretrained.language(each, "");
}

void Lead::require_tag() const
{
    const Pretrained &pretrained = translator.pretrained;
    if (!languages[ATTN_TEXT_TARGET] && pretrained.translates && !translator.was_trained_here &&
        pretrained.languages[ATTN_TEXT_TARGET].size() > 1 &&
        has_slot(ATTN_TEXT_SOURCE, target_language_slot))
        (void)pretrained.language(ATTN_TEXT_TARGET, "");
}

Tokens Lead::encode(const Line &sentence, int32_t side) const
{
    int32_t begin = sentence.empty() ? 0 : sentence.front().span.begin;
    bool has_prefix = side == ATTN_TEXT_SOURCE && !settings.prefix.empty();
    Line line;
    if (has_prefix) {
        line = inserted(settings.prefix, begin);
        line.insert(line.end(), sentence.begin(), sentence.end());
        if (translator.rules.normalizes)
            line = normalized(line);
    }
    Tokens text =
        translator.tokenizer(side).encode(has_prefix ? line : sentence, settings.reads_markers());
    for (size_t i = 0; has_prefix && i < text.size() && text.spans[i].end == begin; i++)
        text.textual[i] = false;

    Tokens tokens;
    add_marks(tokens, frames[side].before, begin);
    tokens.append(text);
    if (translator.pretrained.ends_once && text.size() &&
        frames[side].after == std::vector{text.ids.back()}) {
        tokens.textual.back() = false;
        return tokens;
    }
    add_marks(tokens, frames[side].after, sentence.empty() ? 0 : sentence.back().span.end);
    return tokens;
}

// That gives the tokens of the whole sentence, but that a tokenizer of whole words would make one
// token of adjacent unknown words, which need a link each.
Tokens Lead::encode_words(const std::vector<Line> &lines, int32_t side, Words &words) const
{
    const Tokenizer &tokenizer = translator.tokenizer(side);
    Tokens tokens;
    add_marks(tokens, frames[side].before, 0);
    if (side == ATTN_TEXT_SOURCE) {
        std::string_view prefix = settings.prefix;
        Span text = trimmed(prefix, {0, static_cast<int32_t>(prefix.size())});
        add_marks(tokens,
                  tokenizer.encode(translator.read(prefix, text), settings.reads_markers()).ids, 0);
    }
    bool needs_spaces = !implies_space(tokenizer);
    int32_t end = 0;
    for (const Line &word : lines) {
        poll();
        size_t first = tokens.size();
        Span span = {end, end};
        if (!word.empty()) {
            span = {word.front().span.begin, word.back().span.end};
            bool follows = first > frames[side].before.size();
            Line line = inserted(needs_spaces && follows ? " " : "", span.begin);
            line.insert(line.end(), word.begin(), word.end());
            tokens.append(tokenizer.encode(line, settings.reads_markers()));
        }
        words.push_back({span, first, tokens.size()});
        end = span.end;
    }
    add_marks(tokens, frames[side].after, end);
    return tokens;
}

std::vector<int32_t> Lead::prompt(bool is_text_forced) const
{
    bool has_language =
        languages[ATTN_TEXT_TARGET] && has_slot(ATTN_TEXT_TARGET, target_language_slot);
    return has_language || is_text_forced ? frames[ATTN_TEXT_TARGET].before
                                          : std::vector<int32_t>();
}

int32_t Lead::start_id() const
{
    const Language *language = languages[ATTN_TEXT_TARGET];
    return translator.pretrained.starts_from_language && language ? language->ids.back() : -1;
}

} // namespace attn
