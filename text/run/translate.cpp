// Translating: sources become sentences, which are searched in batches and joined again.
#include <algorithm>
#include <exception>
#include <utility>

#include "base/structs.h"
#include "run/stream.h"
#include "run/target.h"

namespace attn
{
namespace
{

// A search option with a row for each source.
class PerSource
{
  public:
    PerSource(const attn_tensor *tensor, int32_t rank, int32_t count, const std::string &name)
        : tensor(tensor)
    {
        if (!tensor)
            return;
        bool is_integers = tensor->type == ATTN_INT32 || tensor->type == ATTN_INT64;
        if (!is_integers || tensor->rank != rank || tensor->shape[0] != count ||
            (!tensor->data && count && (rank == 1 || tensor->shape[1])))
            throw Failure(ATTN_INVALID_ARGUMENT, name + ": must be integers of rank " +
                                                     std::to_string(rank) +
                                                     ", with a row for each source");
    }

    int64_t at(int32_t item, int64_t column = 0) const
    {
        int64_t index = item * tensor->strides[0] + (column ? column * tensor->strides[1] : 0);
        return tensor->type == ATTN_INT32 ? static_cast<const int32_t *>(tensor->data)[index]
                                          : static_cast<const int64_t *>(tensor->data)[index];
    }

    // Up to the first negative one.
    std::vector<int32_t> ids(int32_t item) const
    {
        std::vector<int32_t> row;
        for (int64_t i = 0; tensor && i < tensor->shape[1] && at(item, i) >= 0; i++)
            row.push_back(static_cast<int32_t>(std::min<int64_t>(at(item, i), INT32_MAX)));
        return row;
    }

    // Those of a batch, until the next is asked for.
    const attn_tensor *of(const std::vector<Job *> &jobs)
    {
        if (!tensor)
            return nullptr;
        chosen.clear();
        for (const Job *job : jobs)
            chosen.push_back(at(job->item));
        return attn_tensor_1d(&view, ATTN_INT64, chosen.data(), static_cast<int64_t>(jobs.size()));
    }

  private:
    const attn_tensor *tensor;
    std::vector<int64_t> chosen;
    attn_tensor view = {};
};

class Translation
{
  public:
    explicit Translation(const Call &call);
    attn_text_results run();

  private:
    void read_source(int32_t item);
    Hypotheses search_batch(int32_t beam);
    void run_jobs(std::vector<Job *> jobs);
    std::vector<Job *> run_batch(int32_t beam);
    static int32_t progress(void *user, int32_t index, const int32_t *ids, int32_t count);
    void stream_finished(int32_t item);
    std::vector<Result> finish(int32_t item);

    const Call &call;
    attn_search_options search;
    PerSource prefixes, streams, source_lengths;
    bool samples, keeps_weights;
    std::vector<std::vector<Job>> sources; // Each one's sentences.
    std::vector<Stream> sent;
    std::vector<Job *> batch;
    std::exception_ptr interruption; // From inside the search, which is C.
};

attn_search_options search_of(const Call &call)
{
    attn_search_options search =
        read_struct(call.settings.search, default_search(call.translator), "search");
    require(!search.progress, "search: its progress must be NULL; see the stream");
    require(!search.prefixes || !call.texts.targets, "give prefixes as text or as ids, not both");
    require(search.beam >= 1 && search.beam <= ATTN_MAX_BEAM, "beam: must be from 1 to 4096");
    require(search.n_best >= 1 && search.n_best <= search.beam,
            "n_best: must be from 1 to the beam");
    return search;
}

Translation::Translation(const Call &call)
    : call(call), search(search_of(call)),
      prefixes(search.prefixes, 2, call.texts.count, "prefixes"),
      streams(search.streams, 1, call.texts.count, "streams"),
      source_lengths(search.source_lengths, 1, call.texts.count, "source_lengths"),
      samples(search.flags & ATTN_SEARCH_SAMPLE),
      keeps_weights(call.wants(ATTN_TEXT_WEIGHTS) ||
                    (search.flags & ATTN_SEARCH_KEEP_WEIGHTS && call.translator.attends()))
{
}

void Translation::read_source(int32_t item)
{
    std::vector<Job> &jobs = sources.emplace_back();
    size_t length = 0;
    bool fits = true;
    for (Sentence &sentence : sentences_of(call, call.text(ATTN_TEXT_SOURCE, item))) {
        fits = fits && call.admits(sentence.tokens.size(), ATTN_TEXT_SOURCE, item);
        length += sentence.tokens.size();
        jobs.push_back({item, std::move(sentence), {}, {}, {}});
    }
    if (!jobs.empty()) {
        jobs[0].prefix = read_prefix(call.translator, call.text(ATTN_TEXT_TARGET, item));
        jobs[0].forced = search.prefixes ? prefixes.ids(item) : jobs[0].prefix.tokens.ids;
        fits = fits && call.admits(jobs[0].forced.size(), ATTN_TEXT_TARGET, item) &&
               (!keeps_weights || call.admits(length, ATTN_TEXT_SOURCE, item, false));
    }
    if (jobs.empty() || !fits) {
        jobs = {{item, {}, {}, {}, {}}};
        jobs[0].sentence.flags = fits ? 0 : ATTN_TEXT_TOO_LONG;
    }
    for (Job &job : jobs) {
        job.is_done = !job.sentence.tokens.size();
        if (job.is_done)
            job.results = {result_of(call, job, nullptr, keeps_weights)};
    }
}

// Literals are placed, and a list of several may be searched again, only once a sentence is done.
int32_t Translation::progress(void *user, int32_t index, const int32_t *ids, int32_t count)
{
    auto &self = *static_cast<Translation *>(user);
    try {
        self.call.check_deadline();
        const Job &job = *self.batch[index];
        const attn_translator &translator = self.call.translator;
        if (self.sent.empty() || self.search.n_best > 1 || !job.sentence.literals.empty() ||
            !translator.tokenizer(ATTN_TEXT_TARGET).spells_in_order() ||
            &job != &self.sources[job.item][self.sent[job.item].sentence()])
            return 0;
        int32_t end = self.search.end_id < 0 ? translator.options.end_id : self.search.end_id;
        count -= count && ids[count - 1] == end;
        self.sent[job.item].extend(spell(self.call, job, ids, count, true).text);
        return 0;
    } catch (...) {
        self.interruption = std::current_exception();
        return 1;
    }
}

Hypotheses Translation::search_batch(int32_t beam)
{
    std::vector<const std::vector<int32_t> *> rows[2];
    bool needs_weights = keeps_weights || call.wants(ATTN_TEXT_LINKS);
    for (const Job *job : batch) {
        rows[0].push_back(&job->sentence.tokens.ids);
        rows[1].push_back(&job->forced);
        needs_weights = needs_weights || !job->sentence.literals.empty();
    }
    Rows ids(rows[0]);
    Rows forced(rows[1]);
    attn_search_options options = search;
    options.flags &= ~ATTN_SEARCH_KEEP_WEIGHTS;
    options.flags |= needs_weights && call.translator.attends() ? ATTN_SEARCH_KEEP_WEIGHTS : 0;
    options.beam = beam;
    options.n_best = samples || search.n_best == 1 ? search.n_best : beam; // Some may be repeats.
    options.prefixes = &forced.ids;
    options.streams = streams.of(batch);
    options.source_lengths = source_lengths.of(batch);
    options.progress = call.settings.stream || call.settings.timeout > 0 ? progress : nullptr;
    options.user = this;

    attn_batch view = {sizeof view, 0, &ids.ids, &ids.lengths, nullptr, nullptr};
    attn_hypotheses *made = nullptr;
    attn_status status =
        attn_model_translate(call.context, call.translator.model.get(), &view, &options, &made);
    Hypotheses found(made);
    if (interruption)
        std::rethrow_exception(interruption);
    check(status);
    return found;
}

// Returns the jobs that repeats have left short of results, and that deserve a wider beam.
std::vector<Job *> Translation::run_batch(int32_t beam)
{
    constexpr int32_t most_widening = 4;
    Hypotheses found = search_batch(beam);
    auto wanted = static_cast<size_t>(search.n_best);
    std::vector<Job *> short_jobs;
    for (size_t i = 0; i < batch.size(); i++) {
        Job &job = *batch[i];
        std::vector<Result> &results = job.results;
        int32_t count = attn_hypotheses_count(found.get(), static_cast<int32_t>(i));
        for (int32_t rank = 0; rank < count; rank++) {
            attn_hypothesis hypothesis = hypothesis_of(found, i, rank);
            results.push_back(result_of(call, job, &hypothesis, keeps_weights));
        }
        if (beam > search.beam)
            std::stable_sort(results.begin(), results.end(),
                             [](const Result &a, const Result &b) { return a.score > b.score; });
        if (!samples)
            drop_repeats(results, wanted);
        job.is_done = results.size() == wanted || count < beam || 2 * beam > ATTN_MAX_BEAM ||
                      beam >= most_widening * search.beam;
        if (job.is_done)
            stream_finished(job.item);
        else
            short_jobs.push_back(&job);
    }
    return short_jobs;
}

void Translation::run_jobs(std::vector<Job *> jobs)
{
    for (int32_t beam = search.beam; !jobs.empty(); beam *= 2) {
        std::vector<size_t> lengths;
        lengths.reserve(jobs.size());
        for (const Job *job : jobs)
            lengths.push_back(std::max(job->sentence.tokens.size(), job->forced.size()));
        std::vector<Job *> again;
        for (const std::vector<size_t> &indices : call.batches(lengths, beam)) {
            call.check_deadline();
            batch.clear();
            for (size_t index : indices)
                batch.push_back(jobs[index]);
            for (Job *job : run_batch(beam))
                again.push_back(job);
        }
        jobs = again;
    }
}

void Translation::stream_finished(int32_t item)
{
    const std::vector<Job> &jobs = sources[item];
    while (!sent.empty() && sent[item].sentence() < jobs.size() &&
           jobs[sent[item].sentence()].is_done)
        sent[item].finish(jobs[sent[item].sentence()].results[0].target.text);
}

std::vector<Result> Translation::finish(int32_t item)
{
    std::vector<std::vector<Result>> sentences;
    for (Job &job : std::exchange(sources[item], {}))
        sentences.push_back(std::move(job.results));
    if (sentences.size() == 1)
        return std::move(sentences[0]);
    if (!samples)
        return best_joined(sentences, search.n_best, keeps_weights);
    std::vector<Result> results;
    for (size_t rank = 0; rank < static_cast<size_t>(search.n_best); rank++) {
        std::vector<const Result *> parts;
        parts.reserve(sentences.size());
        for (const std::vector<Result> &drawn : sentences)
            parts.push_back(&drawn[std::min(rank, drawn.size() - 1)]);
        results.push_back(joined(parts, keeps_weights));
    }
    return results;
}

attn_text_results Translation::run()
{
    for (int32_t item = 0; item < call.texts.count; item++) {
        call.check_interruption();
        read_source(item);
        if (call.settings.stream)
            sent.emplace_back(call.settings, item);
    }
    std::vector<Job *> jobs;
    for (int32_t item = 0; item < call.texts.count; item++) {
        for (Job &job : sources[item])
            if (!job.is_done)
                jobs.push_back(&job);
        stream_finished(item);
    }
    run_jobs(jobs);
    attn_text_results results;
    for (int32_t item = 0; item < call.texts.count; item++)
        results.items.push_back(finish(item));
    return results;
}

} // namespace

attn_text_results translate(const Call &call)
{
    return Translation(call).run();
}

} // namespace attn
