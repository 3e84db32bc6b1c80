// The options of a call or a request, checked, with what they leave to the model filled in.
#ifndef TEXT_RUN_SETTINGS_H
#define TEXT_RUN_SETTINGS_H

#include "translator.h"

namespace attn
{

attn_text_options default_options();

// Nothing that the caller's options point to is read after the call that made these has returned.
struct Settings : attn_text_options {
    Settings(const attn_translator &translator, const attn_text_options *given);

    bool wants(attn_text_flags flag) const
    {
        return flags & flag;
    }
    bool reads_markers() const
    {
        return generates && !wants(ATTN_TEXT_PLAIN);
    }

    std::string prefix; // Without a language's tag, and with the space that ends its last word.
    LanguagePair languages = {};
    bool generates = false;
};

// Fails unless the model can take strings, give strings, and give what else the settings ask for.
void require_runnable(const attn_translator &translator, const Settings &settings);

// The >>fra<< or <2fr> that a text starts with, after any white space. Empty if there is none.
Span leading_tag(std::string_view text);

// Whether the model's languages are chosen by tags of this one's form, at the start of a source.
bool takes_tags_like(const attn_translator &translator, std::string_view tag);

} // namespace attn

#endif
