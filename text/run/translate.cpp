// Translating or generating in one call: a request for each source, on an engine of the call's own.
#include <algorithm>
#include <cstdio>

#include "base/failure.h"
#include "run/call.h"
#include "run/request.h"

namespace attn
{
namespace
{

struct Outcome {
    attn_text_results results;
    attn_status status = ATTN_OK; // The first failure.
    char message[1024] = "";
};

struct Slot {
    Outcome *outcome;
    int32_t item;
};

void collect(void *user, attn_status status, attn_text_results *results)
{
    auto [outcome, item] = *static_cast<Slot *>(user);
    std::unique_ptr<attn_text_results> given(results);
    if (given) {
        outcome->results.items[item] = std::move(given->items[0]);
    } else if (outcome->status == ATTN_OK) {
        outcome->status = status;
        (void)std::snprintf(outcome->message, sizeof outcome->message, "%s", last_message());
    }
}

using Engine = std::unique_ptr<attn_engine, void (*)(attn_engine *)>;

Engine engine_for(const Plan &plan, int32_t &window)
{
    constexpr int64_t most_rows = 2048; // Hypotheses, each with a logit for every token.
    attn_engine_options options;
    check(attn_engine_options_init(&options, sizeof options));
    int64_t rows = int64_t{plan.settings.batch} * plan.search.options.beam;
    options.max_rows = static_cast<int32_t>(std::min(rows, most_rows));
    // As many again are read ahead, to take the place of those that end.
    options.max_requests = window = 2 * std::min(plan.settings.batch, options.max_rows);
    attn_engine *engine = nullptr;
    check(attn_engine_create(plan.translator.model.get(), &options, &engine));
    return {engine, attn_engine_free};
}

attn_text_request request_for(const Call &call, Slot &slot)
{
    std::string_view source = call.text(ATTN_TEXT_SOURCE, slot.item);
    std::string_view target = call.text(ATTN_TEXT_TARGET, slot.item);
    return {sizeof(attn_text_request),
            0,
            source.data(),
            source.size(),
            target.data(),
            target.size(),
            nullptr,
            collect,
            &slot};
}

} // namespace

attn_text_results translate(const Call &call)
{
    int32_t count = call.texts.count;
    auto plan =
        std::make_shared<const Plan>(call.translator, call.settings, count, call.texts.targets);
    Outcome outcome;
    outcome.results.items.resize(count);
    std::vector<Slot> slots(count); // They outlive the engine, which calls back as it is freed.
    int32_t window = 0;
    Engine engine = engine_for(*plan, window);
    for (int32_t item = 0, pending = 0; item < count || pending;) {
        for (; item < count && pending < window; item++, pending++) {
            slots[item] = {&outcome, item};
            submit(engine.get(), plan, request_for(call, slots[item]), item);
        }
        check(attn_engine_step(call.context, engine.get(), 0, &pending));
        if (outcome.status != ATTN_OK)
            throw Failure(outcome.status, outcome.message);
    }
    return std::move(outcome.results);
}

} // namespace attn
