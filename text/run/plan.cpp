#include "run/plan.h"

#include "base/failure.h"
#include "run/lead.h"

namespace attn
{

Plan::Plan(const attn_translator &translator, const Settings &settings, int32_t sources,
           bool has_targets)
    : shared(translator.retain()), translator(translator), settings(settings),
      search(translator, settings, sources)
{
    require(!search.prefixes || !has_targets, "give prefixes as text or as ids, not both");
    Lead lead(translator, settings);
    lead.require_languages(ATTN_TEXT_TARGET);
    lead.require_languages(ATTN_TEXT_SOURCE);
}

} // namespace attn
