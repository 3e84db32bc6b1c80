// What one model says about the links in some pairs. A grid has a row for each of its target words.
#ifndef TEXT_RUN_WITNESS_H
#define TEXT_RUN_WITNESS_H

#include "run/pairs.h"
#include "run/paths.h"

namespace attn
{

// Attention is paid before a word is chosen, and often beside the mark. So a model is also asked
// what a target word's log-probability gains from a source word. Each source word takes a pass of
// the model, which goes only as far as the last target word whose link to it is in doubt.
struct Inquiry {
    bool is_alone;           // The gain of having only that word; or else of not lacking it.
    double least, most;      // A link is in doubt if its confidence is between these.
    double least_if_certain; // The gain of a certain link that no pass reaches.
};

class Witness
{
  public:
    Witness(const Call &call, std::vector<const Pair *> all);

    const Grid &attention(size_t pair) const
    {
        return heard[pair].attention;
    }

    std::vector<Grid> gains(const Inquiry &inquiry, const std::vector<Grid> &confidences) const;

  private:
    struct Heard {
        Grid attention;
        std::vector<double> given_all, given_none; // Each target word's log-probability.
    };

    const Call &call;
    std::vector<const Pair *> pairs;
    std::vector<Heard> heard;
};

} // namespace attn

#endif
