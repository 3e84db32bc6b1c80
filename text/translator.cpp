#include "translator.h"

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

static Scripts scripts_of(const Tokenizer &tokenizer)
{
    ScriptCounts counts;
    for (int32_t id = 0; id < tokenizer.size(); id++)
        if (tokenizer.name(id)[0] != '<')
            counts.add(characters_of(tokenizer.name(id)));
    return counts.common();
}

attn_translator::attn_translator(const attn_model *model)
    : model(attn_model_retain(model), attn_model_free), options(options_of(model)),
      rules(read_rules(asset_of(model, rules_asset).value_or(""))),
      pretrained(text_of(model, options, rules)), tokenizers(pretrained.tokenizers),
      source_prefix(asset_of(model, "source.prefix").value_or("")), respeller(rules)
{
    if (!tokenizers[ATTN_TEXT_TARGET])
        (void)tokenizer(ATTN_TEXT_SOURCE);
    if (utf8_of(characters_of(source_prefix)) != source_prefix)
        throw Failure(ATTN_BAD_FILE, "source.prefix is not valid UTF-8");
    if (rules.source_end >= options.source_vocabulary)
        throw Failure(ATTN_BAD_FILE, std::string(rules_asset) + ": source-end is not a token");
    for (int side = 0; side < 2 && rules.alphabet.empty(); side++)
        if (tokenizers[side])
            rules.scripts[side] = side && tokenizers[0] == tokenizers[1]
                                      ? rules.scripts[0]
                                      : scripts_of(*tokenizers[side]);
}

const Tokenizer &attn_translator::tokenizer(int32_t side) const
{
    require(side == ATTN_TEXT_SOURCE || side == ATTN_TEXT_TARGET, "side: not an attn_text_side");
    if (!tokenizers[side])
        throw Failure(ATTN_UNSUPPORTED, std::string("the model has no asset ") +
                                            tokenizer_assets[side] +
                                            ", so it works on token ids only");
    return *tokenizers[side];
}

int32_t attn_translator::end_id(int32_t side) const
{
    return side == ATTN_TEXT_SOURCE && rules.source_end >= 0 ? rules.source_end : options.end_id;
}

Line attn_translator::read(std::string_view text) const
{
    return rules.normalizes ? normalized(characters_of(text)) : characters_of(text);
}
