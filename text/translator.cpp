#include "translator.h"

#include <algorithm>

#include "base/failure.h"

using namespace attn;

static const char *const tokenizer_assets[] = {"source.tokenizer", "target.tokenizer"};

static attn_model_options options_of(const attn_model *model)
{
    attn_model_options options = {};
    options.size = sizeof options;
    check(attn_model_get_options(model, &options));
    return options;
}

static Tokenizers own_tokenizers(const attn_model *model, const attn_model_options &options,
                                 const Rules &rules)
{
    const int32_t sizes[] = {options.source_vocabulary, options.target_vocabulary};
    Tokenizers tokenizers;
    for (int side = 0; side < 2; side++) {
        std::string name = tokenizer_assets[side];
        std::optional<std::string_view> bytes = asset_of(model, name.c_str());
        if (!bytes)
            continue;
        tokenizers[side] = std::make_shared<Tokenizer>(*bytes, name, rules.escapes[side]);
        if (tokenizers[side]->size() != sizes[side])
            throw Failure(ATTN_BAD_FILE, name + " has " + std::to_string(tokenizers[side]->size()) +
                                             " tokens, but the model has " +
                                             std::to_string(sizes[side]));
    }
    return tokenizers;
}

static Pretrained text_of(const attn_model *model, const attn_model_options &options,
                          const Rules &rules)
{
    if (asset_of(model, "pretrained.family"))
        return read_pretrained(model, options);
    Pretrained own;
    own.tokenizers = own_tokenizers(model, options, rules);
    own.templates[ATTN_TEXT_SOURCE].after = {rules.source_end >= 0 ? rules.source_end
                                                                   : options.end_id};
    own.templates[ATTN_TEXT_TARGET].after = {options.end_id};
    own.translates = true;
    return own;
}

// Shows `take` each token and the text that it adds after a word, which its name may only encode.
template <typename Take> static void for_each_token(const Tokenizer &tokenizer, Take take)
{
    Spelling spelling;
    for (int32_t id = 0; id < tokenizer.size(); id++) {
        spelling.text = " ";
        tokenizer.spell(spelling, &id, 1, true);
        if (spelling.text.size() > 1)
            take(id, characters_of(std::string_view(spelling.text).substr(1)));
    }
}

static Scripts scripts_of(const Tokenizer &tokenizer)
{
    ScriptCounts counts;
    for_each_token(tokenizer, [&](int32_t, const Line &text) { counts.add(text); });
    return counts.common();
}

// Those of 1 000 000 and of "!!!", but not the sums of "2 * 2 = 4. 2 * 2 = 4."
static std::vector<int32_t> repeatable_of(const Tokenizer &tokenizer)
{
    auto may_be_letter = [](Character each) { return u_isalpha(each.code) || each.code == 0xfffd; };
    std::vector<int32_t> ids;
    for_each_token(tokenizer, [&](int32_t id, const Line &text) {
        bool stands_apart = text.size() > 1 && is_space(text[0].code) && !is_space(text[1].code) &&
                            !u_isdigit(text[1].code);
        if (!stands_apart && std::none_of(text.begin(), text.end(), may_be_letter))
            ids.push_back(id);
    });
    return ids;
}

static std::string text_asset(const attn_model *model, const char *name)
{
    std::string text(asset_of(model, name).value_or(""));
    if (utf8_of(characters_of(text)) != text)
        throw Failure(ATTN_BAD_FILE, name + std::string(" is not valid UTF-8"));
    return text;
}

attn_translator::attn_translator(const attn_model *model)
    : model(attn_model_retain(model), attn_model_free), options(options_of(model)),
      rules(read_rules(asset_of(model, rules_asset).value_or(""))),
      pretrained(text_of(model, options, rules)), source_prefix(text_asset(model, "source.prefix")),
      was_trained_here(asset_of(model, "training.recipe")),
      glues_prefix(was_trained_here && !rules.prefix_apart),
      stored_languages{text_asset(model, "source.language"), text_asset(model, "target.language")},
      respeller(rules)
{
    // A fine-tuning that did not survey its text may have taught the model those spaces.
    pretrained.cleans_up =
        pretrained.cleans_up && (!was_trained_here || rules.letterless.has_value());
    const Tokenizers &tokenizers = pretrained.tokenizers;
    if (tokenizers[ATTN_TEXT_TARGET])
        repeatable = repeatable_of(*tokenizers[ATTN_TEXT_TARGET]);
    else
        (void)tokenizer(ATTN_TEXT_SOURCE);
    if (rules.source_end >= options.source_vocabulary)
        throw Failure(ATTN_BAD_FILE, std::string(rules_asset) + ": source-end is not a token");
    for (int side = 0; side < 2 && rules.alphabet.empty(); side++)
        if (tokenizers[side])
            rules.scripts[side] = side && tokenizers[0] == tokenizers[1]
                                      ? rules.scripts[0]
                                      : scripts_of(*tokenizers[side]);
}

Translator attn_translator::retain() const
{
    references++;
    return Translator(this);
}

void Release::operator()(const attn_translator *translator) const
{
    if (translator && --translator->references == 0)
        delete translator;
}

const Tokenizer &attn_translator::tokenizer(int32_t side) const
{
    require(side == ATTN_TEXT_SOURCE || side == ATTN_TEXT_TARGET, "side: not an attn_text_side");
    if (!pretrained.tokenizers[side])
        throw Failure(ATTN_UNSUPPORTED, std::string("the model has no asset ") +
                                            tokenizer_assets[side] +
                                            ", so it works on token ids only");
    return *pretrained.tokenizers[side];
}

Line attn_translator::read(std::string_view text, Span span) const
{
    return rules.normalizes ? normalized(characters_of(text, span)) : characters_of(text, span);
}
