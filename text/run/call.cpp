#include "run/call.h"

#include <algorithm>

#include "base/structs.h"

namespace attn
{

Deadline::Deadline(attn_context *given, double seconds)
{
    require(given, "context: must not be NULL");
    left = attn_context_deadline(given);
    if (seconds > 0 && (left == 0 || seconds < left)) {
        check(attn_context_set_deadline(given, seconds));
        context = given;
    }
}

Deadline::~Deadline()
{
    constexpr double instant = 1e-9; // To the context, 0 is never.
    std::chrono::duration<double> spent = std::chrono::steady_clock::now() - started;
    if (context)
        (void)attn_context_set_deadline(context,
                                        left == 0 ? 0 : std::max(left - spent.count(), instant));
}

Call::Call(attn_context *context, const attn_translator &translator, const attn_texts *given,
           const attn_text_options *options)
    : context(context), translator(translator), settings(translator, options),
      texts(read_struct(given, attn_texts{}, "texts")), deadline(context, settings.timeout)
{
    require(given, "texts: must not be NULL");
    require(texts.count >= 0, "count: must not be negative");
    require(texts.sources || !texts.count, "sources: must not be NULL");
    require_runnable(translator, settings);
    for (int32_t item = 0; item < texts.count; item++) {
        poll();
        require(texts.sources[item], "sources: none may be NULL");
        require_text(text(ATTN_TEXT_SOURCE, item), "sources", item);
        require_text(text(ATTN_TEXT_TARGET, item), "targets", item);
    }
}

std::string_view Call::text(int32_t side, int32_t item) const
{
    const char *const *all = side == ATTN_TEXT_SOURCE ? texts.sources : texts.targets;
    const size_t *sizes = side == ATTN_TEXT_SOURCE ? texts.source_sizes : texts.target_sizes;
    if (!all || !all[item])
        return "";
    return sizes ? std::string_view(all[item], sizes[item]) : all[item];
}

void Call::check_in() const
{
    if (context)
        check(attn_context_poll(context));
}

} // namespace attn
