// A source on an engine.
#ifndef TEXT_RUN_REQUEST_H
#define TEXT_RUN_REQUEST_H

#include "run/plan.h"

namespace attn
{

// attn_text_submit(), whose `given` has been read, but with a plan in place of its options. With a
// negative `item` it copies the texts and has the plan's timeout. Otherwise it is part of a call,
// which sees to both.
int64_t submit(attn_engine *engine, std::shared_ptr<const Plan> plan,
               const attn_text_request &given, int32_t item);

} // namespace attn

#endif
