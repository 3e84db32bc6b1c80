#include "run/settings.h"

#include <algorithm>

#include "base/poll.h"
#include "base/structs.h"

namespace attn
{
namespace
{

constexpr uint32_t known_flags = 2 * ATTN_TEXT_PLAIN - 1;

void check_numbers(const attn_text_options &options)
{
    auto is_rule = [](int32_t rule) { return rule >= ATTN_TEXT_AUTO && rule <= ATTN_TEXT_ON; };
    require(options.flags <= known_flags, "flags: not a set of attn_text_flags");
    require(is_rule(options.split), "split: not an attn_text_rule");
    require(is_rule(options.lower), "lower: not an attn_text_rule");
    require(is_rule(options.carry), "carry: not an attn_text_rule");
    require(options.batch >= 1, "batch: must be at least 1");
    require(options.max_tokens >= 0, "max_tokens: must not be negative");
    require(options.timeout >= 0, "timeout: must be 0, or a number of seconds");
}

std::string_view after_spaces(std::string_view text)
{
    int32_t at = 0;
    for (size_t turn = 0; is_space(code_at(text, at)); turn++) {
        poll_at(turn);
        at += U8_LENGTH(code_at(text, at));
    }
    return text.substr(at);
}

bool asks_to_translate(std::string_view prefix)
{
    constexpr std::string_view word = "translate";
    auto same = [](char small, char any) { return (any | ' ') == small; };
    prefix = after_spaces(prefix);
    return !leading_tag(prefix).empty() ||
           (prefix.size() >= word.size() &&
            std::equal(word.begin(), word.end(), prefix.begin(), same) &&
            !is_wordy(code_at(prefix, word.size())));
}

// The caller's, then the prefix's, then the one that was stored with the model.
const Language *chosen_language(const attn_translator &translator, int32_t side, const char *given,
                                std::string_view tag)
{
    const Pretrained &pretrained = translator.pretrained;
    for (std::string_view name : {std::string_view(given ? given : ""), tag,
                                  std::string_view(translator.stored_languages[side])})
        if (!name.empty())
            return &pretrained.language(side, name);
    return nullptr;
}

} // namespace

attn_text_options default_options()
{
    attn_text_options options = {};
    options.size = sizeof options;
    options.batch = 32;
    options.max_tokens = 2048;
    return options;
}

Span leading_tag(std::string_view text)
{
    constexpr size_t longest = 32;
    std::string_view rest = after_spaces(text);
    auto begin = static_cast<int32_t>(text.size() - rest.size());
    rest = rest.substr(0, longest);
    std::string_view open = rest.substr(0, 2);
    std::string_view close = open == ">>" ? "<<" : ">";
    size_t end = rest.find_first_of("<> \t\r\n", 2);
    bool is_tag = (open == ">>" || open == "<2") && end != std::string_view::npos && end > 2 &&
                  rest.substr(end, close.size()) == close;
    return is_tag ? Span{begin, begin + static_cast<int32_t>(end + close.size())} : Span{};
}

bool takes_tags_like(const attn_translator &translator, std::string_view tag)
{
    const std::vector<Language> &languages = translator.pretrained.languages[ATTN_TEXT_TARGET];
    return !tag.empty() && !languages.empty() && languages[0].tag[0] == tag[0];
}

Settings::Settings(const attn_translator &translator, const attn_text_options *given)
    : attn_text_options(read_struct(given, default_options(), "options"))
{
    check_numbers(*this);
    std::string_view text =
        source_prefix ? source_prefix : std::string_view(translator.source_prefix);
    require_text(text, "source_prefix");
    bool is_glued = translator.glues_prefix && text == translator.source_prefix;
    bool is_asked = asks_to_translate(text);

    Span span = leading_tag(text);
    std::string_view tag = span.of(text);
    // To a Marian model of one language it is a mistake, and not text.
    bool is_marian = translator.pretrained.family == "marian" && tag.substr(0, 1) == ">";
    if (is_marian || takes_tags_like(translator, tag))
        text = after_spaces(text.substr(span.end));
    else
        tag = {};
    languages = {chosen_language(translator, ATTN_TEXT_SOURCE, source_language, {}),
                 chosen_language(translator, ATTN_TEXT_TARGET, target_language, tag)};

    prefix = text;
    if (!text.empty() && !is_glued &&
        !is_space(code_before(text, static_cast<int32_t>(text.size()))))
        prefix += ' ';
    bool translates = translator.pretrained.translates || languages[ATTN_TEXT_TARGET] || is_asked;
    generates = wants(ATTN_TEXT_GENERATE) || !translates;
    const Pretrained &pretrained = translator.pretrained;
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET})
        if (!languages[side])
            languages[side] = pretrained.find_language(side, pretrained.default_languages[side]);
}

void require_runnable(const attn_translator &translator, const Settings &settings)
{
    require(!translator.options.mel_bins,
            "this is a speech model, whose sources are not text; run it with transcribe");
    (void)translator.tokenizer(ATTN_TEXT_SOURCE);
    (void)translator.tokenizer(ATTN_TEXT_TARGET);
    require(translator.attends() ||
                !(settings.wants(ATTN_TEXT_WEIGHTS) || settings.wants(ATTN_TEXT_LINKS)),
            "the model has no attention, so it has no weights or links");
}

} // namespace attn
