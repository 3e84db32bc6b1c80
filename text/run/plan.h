// What the requests of a call share, or what one request has to itself.
#ifndef TEXT_RUN_PLAN_H
#define TEXT_RUN_PLAN_H

#include "run/search.h"

namespace attn
{

// It holds nothing of the caller's, so it may outlive the call that made it.
struct Plan {
    Plan(const attn_translator &translator, const Settings &settings, int32_t sources,
         bool has_targets);

    Translator shared;
    const attn_translator &translator;
    Settings settings;
    Search search;
};

} // namespace attn

#endif
