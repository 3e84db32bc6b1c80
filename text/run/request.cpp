// The engine's request has an empty source, and only gets this one a turn on the stepping thread.
// Each sentence's search is a follow-up, and so is each further turn.
#include "run/request.h"

#include <cstdio>
#include <list>

#include "base/failure.h"
#include "base/poll.h"
#include "run/answer.h"

namespace attn
{
namespace
{

class EngineWatch : Watch
{
  public:
    explicit EngineWatch(attn_engine *engine) : engine(engine)
    {
    }
    mutable bool has_stopped = false;

  private:
    void check_in() const override
    {
        attn_status status = attn_engine_poll(engine);
        has_stopped = status != ATTN_OK;
        check(status);
    }

    attn_engine *engine;
};

class Request
{
  public:
    Request(attn_engine *engine, std::shared_ptr<const Plan> shared, const attn_text_request &given,
            int32_t item);

    // From here on it keeps itself, until it has called back.
    static int64_t start(const std::shared_ptr<Request> &request, double timeout);

  private:
    // A sentence's search, until its hypotheses have been taken.
    struct Part {
        Request *request;
        Job *job;
        Hypotheses found;
    };

    static void on_turn(void *user, attn_status status, attn_hypotheses *hypotheses);
    static void on_found(void *user, attn_status status, attn_hypotheses *hypotheses);
    static int32_t on_progress(void *user, int32_t item, const int32_t *ids, int32_t count);
    void ask_for_turn();
    void search(Part &part);
    void work();
    void work_until_stopped();
    void fail(attn_status cause, const char *why);
    void take_turn(attn_status cause) noexcept;

    attn_engine *engine;
    std::shared_ptr<const Plan> plan;
    attn_text_request given;
    std::string source, target; // Copies, if they are needed.
    Answer answer;
    std::shared_ptr<Request> self;
    int64_t id = 0;
    int32_t awaited = 1; // Callbacks of the engine that have not returned.
    std::list<Part> parts;
    std::unique_ptr<attn_text_results> results;
    attn_status status = ATTN_OK; // The first failure. Noting it takes no memory.
    char message[1024] = "";
};

std::string_view held(std::string &copy, std::string_view text, bool copies)
{
    return copies ? std::string_view(copy.assign(text)) : text;
}

Request::Request(attn_engine *engine, std::shared_ptr<const Plan> shared,
                 const attn_text_request &given, int32_t item)
    : engine(engine), plan(std::move(shared)), given(given),
      answer(*plan, item, held(source, {given.source, given.source_size}, item < 0),
             held(target, {given.target, given.target_size}, item < 0))
{
}

int64_t Request::start(const std::shared_ptr<Request> &request, double timeout)
{
    attn_request first = {sizeof first, 0, timeout, nullptr, nullptr, on_turn, request.get()};
    request->self = request;
    attn_status status = attn_engine_submit(request->engine, &first, &request->id);
    if (status != ATTN_OK)
        request->self.reset();
    check(status);
    return request->id;
}

void Request::ask_for_turn()
{
    attn_request turn = {sizeof turn, ATTN_REQUEST_FOLLOW_UP, 0, nullptr, nullptr, on_turn, this};
    check(attn_engine_submit(engine, &turn, nullptr));
    awaited++;
}

void Request::search(Part &part)
{
    answer.describe(*part.job, [&](attn_request &request, attn_search_options &options) {
        request.flags = ATTN_REQUEST_FOLLOW_UP;
        request.done = on_found;
        request.user = options.user = &part;
        options.progress = plan->settings.stream ? on_progress : nullptr;
        check(attn_engine_submit(engine, &request, nullptr));
    });
    awaited++;
}

// Does all that can be done without the model, or asks for another turn.
void Request::work()
{
    if (!answer.read())
        return ask_for_turn();
    for (auto part = parts.begin(); part != parts.end();) {
        if (part->found) {
            answer.take(*part->job, part->found);
            part->found.reset();
            if (!part->job->is_done)
                search(*part);
        }
        part = part->job->is_done ? parts.erase(part) : std::next(part);
    }
    while (parts.size() < static_cast<size_t>(plan->settings.batch)) {
        Job *job = answer.next();
        if (!job)
            break;
        search(parts.emplace_back(Part{this, job, nullptr}));
    }
    if (answer.flush()) {
        auto made = std::make_unique<attn_text_results>();
        made->items.push_back(answer.results());
        results = std::move(made);
    }
}

// A stopped context only puts the work off. If it is this request that must end, its turn says so.
void Request::work_until_stopped()
{
    EngineWatch watch(engine);
    try {
        work();
    } catch (const Failure &) {
        if (!watch.has_stopped)
            throw;
        ask_for_turn();
    }
}

void Request::fail(attn_status cause, const char *why)
{
    if (cause == ATTN_OK || status != ATTN_OK)
        return;
    status = cause;
    (void)std::snprintf(message, sizeof message, "%s", why);
    attn_engine_cancel(engine, id);
}

void Request::take_turn(attn_status cause) noexcept
{
    fail(cause, attn_last_error());
    if (status == ATTN_OK && !results) {
        cause = guarded([&] { work_until_stopped(); });
        fail(cause, last_message());
    }
    if (--awaited)
        return;
    std::shared_ptr<Request> last = std::move(self);
    if (status != ATTN_OK)
        (void)set_message(status, message);
    given.done(given.user, status, status == ATTN_OK ? results.release() : nullptr);
}

void Request::on_turn(void *user, attn_status status, attn_hypotheses *hypotheses)
{
    attn_hypotheses_free(hypotheses);
    static_cast<Request *>(user)->take_turn(status);
}

void Request::on_found(void *user, attn_status status, attn_hypotheses *hypotheses)
{
    auto &part = *static_cast<Part *>(user);
    part.found.reset(hypotheses);
    part.request->take_turn(status);
}

int32_t Request::on_progress(void *user, int32_t /*item*/, const int32_t *ids, int32_t count)
{
    auto &part = *static_cast<Part *>(user);
    Request &request = *part.request;
    if (request.status == ATTN_OK) {
        Unwatched briefly;
        attn_status status = guarded([&] { request.answer.extend(*part.job, ids, count); });
        request.fail(status, last_message());
    }
    return request.status != ATTN_OK;
}

} // namespace

int64_t submit(attn_engine *engine, std::shared_ptr<const Plan> plan,
               const attn_text_request &given, int32_t item)
{
    double timeout = item < 0 ? plan->settings.timeout : 0;
    return Request::start(std::make_shared<Request>(engine, std::move(plan), given, item), timeout);
}

} // namespace attn
