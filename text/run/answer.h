// One source on its way to its results: read into sentences, which are searched for and joined.
#ifndef TEXT_RUN_ANSWER_H
#define TEXT_RUN_ANSWER_H

#include <deque>
#include <functional>

#include "run/limits.h"
#include "run/stream.h"
#include "run/target.h"

namespace attn
{

// It knows nothing of engines. If poll() throws in one of these functions, that may be called
// again.
class Answer
{
  public:
    // The plan and the texts must outlive it. `item` is negative for a request on its own.
    Answer(const Plan &plan, int32_t item, std::string_view source, std::string_view target);

    // Reads a few milliseconds' worth of the source. Returns whether all is read. No sentence is
    // searched for until then, so that a source is refused whole and at once.
    bool read();

    // The next sentence to search for, if one is left.
    Job *next();

    // Hands `submit` a request for that sentence, without its callbacks.
    void describe(const Job &job,
                  const std::function<void(attn_request &, attn_search_options &)> &submit) const;

    // Streams the text of tokens that a sentence's search is sure of.
    void extend(const Job &job, const int32_t *ids, size_t count);

    // Takes a search's hypotheses. Unless the job is then done, it needs another, wider one.
    void take(Job &job, const Hypotheses &found) const;

    // Streams the sentences that are done, in order. Returns whether all are.
    bool flush();

    std::vector<Result> results();

  private:
    void begin();
    bool add(Sentence sentence);
    void force_start(Job &job) const;
    void end(bool fits);

    const Plan &plan;
    int32_t item;
    std::string_view source, target;
    Limits limits;
    std::optional<Lead> lead;
    std::optional<Sentences> reader;
    bool is_read = false;
    bool keeps_weights;
    size_t source_length = 0;
    std::deque<Job> jobs;
    size_t searched = 0, flushed = 0; // How many of them.
    Stream stream;
};

} // namespace attn

#endif
