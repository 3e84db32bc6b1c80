// The search of a call or a request: the caller's options, then the model's, then the defaults.
#ifndef TEXT_RUN_SEARCH_H
#define TEXT_RUN_SEARCH_H

#include "run/rows.h"
#include "run/settings.h"

namespace attn
{

attn_search_options unset_search();

// Fills in the beam and the length limit, and whatever else the model has a setting for.
void resolve(attn_search_options &search, const attn_translator &translator,
             const Settings &settings);

// Its arrays are its own.
class Search
{
  public:
    Search(const attn_translator &translator, const Settings &settings, int32_t sources);
    Search(const Search &) = delete;
    Search &operator=(const Search &) = delete;

    bool samples() const
    {
        return options.flags & ATTN_SEARCH_SAMPLE;
    }
    // Whether a token that comes last is an end, and so no part of the text.
    bool is_end(int32_t token) const;

    attn_search_options options;            // Without the arrays that have a row for each source.
    Rows prefixes, streams, source_lengths; // Those.

  private:
    int32_t end_id;
    Rows banned, banned_phrases, repeatable, end_ids;
};

} // namespace attn

#endif
