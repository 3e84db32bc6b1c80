// What passes to and from libattn's calls on token ids.
#ifndef TEXT_RUN_ROWS_H
#define TEXT_RUN_ROWS_H

#include <memory>
#include <vector>

#include <attn/attn.h>

namespace attn
{

// Integers of rank 1 or 2 that own their memory, or the absence of an optional array.
class Rows
{
  public:
    Rows() = default;
    explicit Rows(const std::vector<int32_t> &ids);
    // Padded with -1.
    explicit Rows(const std::vector<const std::vector<int32_t> *> &all);
    // A copy of a caller's array, if it is given. Unless `sources` is negative, each has a row.
    Rows(const attn_tensor *given, int32_t wanted_rank, const char *name, int32_t sources = -1);

    // NULL if it is absent. It is valid while this stays in place.
    const attn_tensor *tensor();

    explicit operator bool() const
    {
        return rank != 0;
    }
    int64_t count() const
    {
        return rows;
    }
    int64_t at(int64_t row) const
    {
        return values[row * width];
    }
    // Up to the first negative one.
    std::vector<int32_t> row(int64_t row) const;

    // Of rank 1: that entry alone. Absent if this is.
    Rows only(int64_t row) const;

  private:
    std::vector<int64_t> values;
    int32_t rank = 0;
    int64_t rows = 0, width = 1;
    attn_tensor view = {};
};

struct FreeHypotheses {
    void operator()(attn_hypotheses *hypotheses) const
    {
        attn_hypotheses_free(hypotheses);
    }
};
using Hypotheses = std::unique_ptr<attn_hypotheses, FreeHypotheses>;

attn_hypothesis hypothesis_of(const Hypotheses &hypotheses, size_t item, int32_t rank);

} // namespace attn

#endif
