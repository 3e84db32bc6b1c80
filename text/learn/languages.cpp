// The token of a model's stored target language.
#include <attn/model.h>

#include "base/failure.h"
#include "learn/learn.h"
#include "pretrained.h"

using namespace attn;

constexpr const char *language_asset = "target.language";

static attn_model_options options_of(const attn_model *model)
{
    attn_model_options options = {};
    options.size = sizeof options;
    check(attn_model_get_options(model, &options));
    return options;
}

attn_status start_token(const attn_model *model, int32_t *id)
{
    return guarded([&] {
        *id = options_of(model).start_id;
        if (!asset_of(model, "pretrained.family"))
            return;
        const Pretrained pretrained = read_pretrained(model, options_of(model));
        if (!pretrained.starts_from_language)
            return;
        std::string_view code = asset_of(model, language_asset)
                                    .value_or(pretrained.default_languages[ATTN_TEXT_TARGET]);
        *id = pretrained.language(ATTN_TEXT_TARGET, code).ids.back();
    });
}

attn_status store_language_token(attn_model *model)
{
    return guarded([&] {
        std::optional<std::string_view> name = asset_of(model, language_asset);
        if (!name || !asset_of(model, "pretrained.family"))
            return;
        const Pretrained pretrained = read_pretrained(model, options_of(model));
        const Language &language = pretrained.language(ATTN_TEXT_TARGET, *name);
        if (pretrained.languages[ATTN_TEXT_SOURCE].empty()) // Its tag is text of the source.
            return;
        std::string asset = "language." + std::string(*name);
        std::string id = std::to_string(language.ids.back());
        check(attn_model_set_asset(model, asset.c_str(), id.data(), id.size()));
    });
}
