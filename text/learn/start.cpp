#include <attn/model.h>

#include "base/failure.h"
#include "learn/learn.h"
#include "pretrained.h"

using namespace attn;

attn_status start_token(const attn_model *model, int32_t *id)
{
    return guarded([&] {
        attn_model_options options = {};
        options.size = sizeof options;
        check(attn_model_get_options(model, &options));
        *id = options.start_id;
        if (!asset_of(model, "pretrained.family"))
            return;
        const Pretrained pretrained = read_pretrained(model, options);
        if (!pretrained.starts_from_language)
            return;
        std::string_view code = asset_of(model, "target.language")
                                    .value_or(pretrained.default_languages[ATTN_TEXT_TARGET]);
        *id = pretrained.language(ATTN_TEXT_TARGET, code).ids.back();
    });
}
