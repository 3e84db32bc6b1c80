#include "base/failure.h"
#include "run/source.h"

namespace attn
{

// The ">>fra<<" that a line starts with, or nothing.
static std::string language_code(const Line &line)
{
    constexpr size_t longest = 32;
    std::string start = utf8_of(part_of(line, 0, std::min(longest, line.size())));
    size_t close = start.find("<<");
    return start.rfind(">>", 0) == 0 && close != std::string::npos ? start.substr(0, close + 2)
                                                                   : "";
}

Lead::Lead(const attn_translator &translator, std::string_view prefix_text, Line &line)
    : translator(translator), prefix(characters_of(prefix_text))
{
    if (translator.pretrained.family != "marian")
        return;
    const Tokenizer &tokenizer = translator.tokenizer(ATTN_TEXT_SOURCE);
    for (Line *each : {&prefix, &line}) { // The line's own replaces the prefix's.
        std::string code = language_code(*each);
        if (code.empty())
            continue;
        if (tokenizer.find(code) != tokenizer.unknown_id()) {
            language = tokenizer.find(code);
            *each = part_of(*each, characters_of(code).size(), each->size());
        } else if (each == &prefix) {
            throw Failure(ATTN_INVALID_ARGUMENT,
                          "the source prefix: " + code + " is not among the model's languages");
        }
    }
}

Tokens Lead::encode(const Line &sentence) const
{
    int32_t begin = sentence.empty() ? 0 : sentence.front().span.begin;
    int32_t end = sentence.empty() ? 0 : sentence.back().span.end;
    Line line;
    for (const Character &each : prefix)
        line.push_back({each.code, {begin, begin}});
    line.insert(line.end(), sentence.begin(), sentence.end());
    if (translator.rules.normalizes && !prefix.empty())
        line = normalized(line);

    Tokens tokens;
    if (language >= 0)
        tokens.add(language, {begin, begin}, false);
    tokens.append(translator.tokenizer(ATTN_TEXT_SOURCE).encode(line));
    for (size_t i = 0; !prefix.empty() && i < tokens.size() && tokens.spans[i].end == begin; i++)
        tokens.textual[i] = false;
    tokens.add(translator.end_id(ATTN_TEXT_SOURCE), {end, end}, false);
    return tokens;
}

std::vector<Sentence> sentences_of(const Call &call, std::string_view text)
{
    const Settings &settings = call.settings;
    Line line = call.translator.read(text);
    Lead lead(call.translator, settings.prefix, line);
    if (line.empty())
        return {};
    bool generates =
        !call.translator.pretrained.translates && settings.prefix.rfind("translate", 0);
    Reading reading = {settings.split, settings.lower, settings.carry, generates};
    Sentences sentences(call.translator, reading, lead, text, line[0].span.begin);
    std::vector<Sentence> all;
    while (std::optional<Sentence> sentence = sentences.next())
        all.push_back(std::move(*sentence));
    return all;
}

} // namespace attn
