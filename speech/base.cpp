// What this folder's C takes from the text library's C++.
#include "base.h"

#include <cstdarg>
#include <cstdio>

#include "base/failure.h"
#include "base/json.h"
#include "base/structs.h"
#include "pretrained.h"

// NOLINTNEXTLINE(cert-dcl50-cpp): C calls it.
attn_status speech_fail(attn_status status, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)std::vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return attn::set_message(status, text);
}

attn_status speech_read_request(const attn_speech_request *given, attn_speech_request *known)
{
    return attn::guarded([&] {
        attn::require(given, "request: must not be NULL");
        *known = attn::read_struct(given, attn_speech_request{}, "request");
    });
}

attn_status speech_read_flag(const attn_model *model, const char *key, bool *flag)
{
    return attn::guarded([&] {
        const char *asset = "search.settings";
        attn::Json value =
            attn::Json::parse(attn::asset_of(model, asset).value_or("{}"), asset)[key];
        *flag = value.is_true() || (*flag && !value.is_false());
    });
}
