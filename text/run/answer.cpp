#include "run/answer.h"

#include <algorithm>

#include "base/failure.h"
#include "base/poll.h"

namespace attn
{
namespace
{

Reading reading_of(const Settings &settings, size_t most_bytes)
{
    Reading reading;
    reading.split = settings.split;
    reading.lower = settings.lower;
    reading.carry = settings.carry;
    reading.generates = settings.generates;
    reading.is_forced = settings.wants(ATTN_TEXT_GENERATE);
    reading.most_bytes = most_bytes;
    reading.truncates = settings.wants(ATTN_TEXT_TRUNCATE);
    return reading;
}

// What was to be carried over from there on goes with the rest.
void cut(Sentence &sentence, Span dropped)
{
    while (!sentence.literals.empty() && sentence.literals.back().span.end > dropped.begin) {
        sentence.lost.push_back(sentence.literals.back().span);
        sentence.literals.pop_back();
    }
    sentence.lost.push_back({dropped.begin, sentence.span.end});
    sentence.is_cut = true;
}

} // namespace

Answer::Answer(const Plan &plan, int32_t item, std::string_view source, std::string_view target)
    : plan(plan), item(item), source(source), target(target),
      limits(plan.translator, plan.settings, item),
      keeps_weights(
          plan.settings.wants(ATTN_TEXT_WEIGHTS) ||
          (plan.search.options.flags & ATTN_SEARCH_KEEP_WEIGHTS && plan.translator.attends())),
      stream(plan.settings, std::max(item, 0))
{
}

void Answer::begin()
{
    if (item < 0) { // A call has checked its texts.
        require_text(source, "source");
        require_text(target, "target");
    }
    jobs.clear();
    source_length = 0;
    lead.emplace(plan.translator, plan.settings, source, name_of(ATTN_TEXT_SOURCE, item));
    size_t most_bytes = limits.most_bytes(source, ATTN_TEXT_SOURCE);
    reader.emplace(plan.translator, reading_of(plan.settings, most_bytes), *lead, source,
                   lead->start);
}

// The first sentence gets the start that the caller wants.
void Answer::force_start(Job &job) const
{
    if (plan.search.prefixes) {
        job.forced = plan.search.prefixes.row(std::max(item, 0));
    } else if (!target.empty()) {
        job.prompt = lead->prompt(true);
        job.prefix = read_prefix(plan, target);
        job.forced = job.prefix.tokens.ids;
    }
}

// Returns whether it fits.
bool Answer::add(Sentence sentence)
{
    if (sentence.flags & ATTN_TEXT_TOO_LONG) {
        limits.refuse_bytes(sentence.span.of(source).size(), ATTN_TEXT_SOURCE);
        return false;
    }
    if (std::optional<Span> dropped = limits.truncate(sentence.tokens, *lead))
        cut(sentence, *dropped);
    sentence.flags |= sentence.is_cut ? ATTN_TEXT_TRUNCATED : 0;
    if (!limits.admits(sentence.tokens.size(), ATTN_TEXT_SOURCE))
        return false;
    source_length += sentence.tokens.size();

    Job &job = jobs.emplace_back();
    job.sentence = std::move(sentence);
    job.beam = plan.search.options.beam;
    lead->require_tag();
    job.prompt = lead->prompt(false);
    if (jobs.size() == 1) {
        if (target.size() > limits.most_bytes(target, ATTN_TEXT_TARGET)) {
            limits.refuse_bytes(target.size(), ATTN_TEXT_TARGET);
            return false;
        }
        force_start(job);
    }
    if (!job.sentence.tokens.size())
        job.finish({result_of(plan, source, job, nullptr, false)});
    return limits.admits(job.prompt.size() + job.forced.size(), ATTN_TEXT_TARGET);
}

void Answer::end(bool fits)
{
    if (jobs.empty() || !fits) {
        Result nothing;
        nothing.flags = fits ? 0 : ATTN_TEXT_TOO_LONG;
        jobs.clear();
        jobs.emplace_back().finish({nothing});
    }
    // One matrix over all the sentences would grow with the square of their number.
    size_t most =
        plan.settings.max_tokens ? plan.settings.max_tokens : default_options().max_tokens;
    keeps_weights = keeps_weights && (jobs.size() == 1 || source_length <= most + 1);
    reader.reset();
    is_read = true;
}

bool Answer::read()
{
    constexpr int64_t turn = 8192; // Bytes, with some more for each sentence.
    constexpr int64_t each = 32;
    try {
        if (!is_read && !reader)
            begin();
        for (int64_t work = 0; !is_read && work < turn;) {
            std::optional<Sentence> sentence = reader->next();
            work += sentence ? each + sentence->span.end - sentence->span.begin : 0;
            if (!sentence || !add(std::move(*sentence)))
                end(!sentence);
        }
    } catch (...) {
        reader.reset(); // It may have stopped inside a sentence.
        throw;
    }
    return is_read;
}

Job *Answer::next()
{
    while (searched < jobs.size() && jobs[searched].is_done)
        searched++;
    return searched < jobs.size() ? &jobs[searched++] : nullptr;
}

void Answer::describe(
    const Job &job, const std::function<void(attn_request &, attn_search_options &)> &submit) const
{
    const Search &search = plan.search;
    using Row = std::vector<const std::vector<int32_t> *>;
    Rows ids(job.sentence.tokens.ids);
    Rows prompt = job.prompt.empty() ? Rows() : Rows(Row{&job.prompt});
    Rows forced = job.forced.empty() ? Rows() : Rows(Row{&job.forced});
    Rows draws = search.streams.only(std::max(item, 0));
    Rows length = search.source_lengths.only(std::max(item, 0));
    bool needs_weights =
        keeps_weights || plan.settings.wants(ATTN_TEXT_LINKS) || !job.sentence.literals.empty();

    attn_search_options options = search.options;
    options.flags &= ~ATTN_SEARCH_KEEP_WEIGHTS;
    options.flags |= needs_weights && plan.translator.attends() ? ATTN_SEARCH_KEEP_WEIGHTS : 0;
    options.beam = job.beam;
    if (options.n_best > 1 && !search.samples()) // Some may turn out to be repeats.
        options.n_best = job.beam;
    if (options.start_id < 0)
        options.start_id = lead->start_id();
    options.prompts = prompt.tensor();
    options.prefixes = forced.tensor();
    options.streams = draws.tensor();
    options.source_lengths = length.tensor();
    attn_request request = {};
    request.size = sizeof request;
    request.source = ids.tensor();
    request.search = &options;
    submit(request, options);
}

// A list of several may be searched for again, so it is sure of nothing until it is done.
void Answer::extend(const Job &job, const int32_t *ids, size_t count)
{
    if (plan.search.options.n_best == 1 && &job == &jobs[flushed] &&
        plan.translator.tokenizer(ATTN_TEXT_TARGET).spells_in_order())
        stream.extend(gap_before(job.sentence), sure_text(plan, source, job, ids, count));
}

void Answer::take(Job &job, const Hypotheses &found) const
{
    constexpr int32_t most_widening = 4;
    const attn_search_options &options = plan.search.options;
    auto wanted = static_cast<size_t>(options.n_best);
    int32_t count = attn_hypotheses_count(found.get(), 0);
    std::vector<Result> results = job.results;
    for (int32_t rank = 0; rank < count; rank++) {
        attn_hypothesis hypothesis = hypothesis_of(found, 0, rank);
        results.push_back(result_of(plan, source, job, &hypothesis, keeps_weights));
    }
    if (job.beam > options.beam)
        std::stable_sort(results.begin(), results.end(),
                         [](const Result &a, const Result &b) { return a.score > b.score; });
    if (!plan.search.samples())
        drop_repeats(results, wanted);
    if (results.size() == wanted || count < job.beam || 2 * job.beam > ATTN_MAX_BEAM ||
        job.beam >= most_widening * options.beam) {
        job.finish(std::move(results));
    } else {
        job.results = std::move(results);
        job.beam *= 2;
    }
}

bool Answer::flush()
{
    for (; flushed < jobs.size() && jobs[flushed].is_done; flushed++) {
        poll_at(flushed);
        const Result &best = jobs[flushed].results[0];
        stream.finish(best.gap, best.target.text);
    }
    return flushed == jobs.size();
}

std::vector<Result> Answer::results()
{
    if (jobs.size() == 1)
        return std::move(jobs[0].results);
    Choices sentences;
    sentences.reserve(jobs.size());
    for (const Job &job : jobs)
        sentences.push_back(&job.results);
    size_t count = plan.search.options.n_best;
    return plan.search.samples() ? joined_by_rank(sentences, count, keeps_weights)
                                 : best_joined(sentences, count, keeps_weights);
}

} // namespace attn
