#include "run/search.h"

#include <algorithm>

#include "base/structs.h"

namespace attn
{
namespace
{

constexpr int32_t translating_beam = 5, generating_length = 512;

// One language may take several times the tokens of another, most of all in a vocabulary that was
// made for neither.
constexpr int32_t pretrained_length = 50, pretrained_ratio = 4;

bool is_unset(double value)
{
    return value == ATTN_UNSET;
}

bool has_limit(const attn_search_options &search)
{
    return !is_unset(search.max_length) || !is_unset(search.max_length_ratio);
}

// `search` has the model's limit, if there is one.
void set_default_limit(attn_search_options &search, const attn_translator &translator,
                       bool generates)
{
    const Rules &rules = translator.rules;
    auto ratio = static_cast<float>(rules.max_length_ratio);
    if (!generates && !translator.pretrained.family.empty()) {
        // A folder's limit is fixed, and would cut a long sentence.
        search.max_length = std::max({search.max_length, rules.max_length, pretrained_length});
        search.max_length_ratio =
            std::max({search.max_length_ratio, ratio, float{pretrained_ratio}});
    } else if (!has_limit(search)) {
        search.max_length =
            generates ? std::max(generating_length, search.min_length) : rules.max_length;
        search.max_length_ratio = generates ? 0 : ratio;
    }
}

attn_search_options search_of(const attn_translator &translator, const Settings &settings)
{
    attn_search_options search = read_struct(settings.search, unset_search(), "search");
    require(!search.progress, "search: its progress must be NULL; see the stream");
    require(!search.prompts, "search: its prompts must be NULL; see the target language");
    resolve(search, translator, settings);
    require(search.beam >= 1 && search.beam <= ATTN_MAX_BEAM, "beam: must be from 1 to 4096");
    require(search.n_best >= 1 && search.n_best <= search.beam,
            "n_best: must be from 1 to the beam");
    search.flags |= settings.wants(ATTN_TEXT_KEEP_LOOPS) ? 0 : ATTN_SEARCH_BREAK_LOOPS;
    return search;
}

// The runs of ids that are given, and those of the settings' phrases.
Rows phrases_of(const attn_tensor *given, const Tokenizer &tokenizer, const Settings &settings)
{
    Rows ids(given, 2, "banned_phrases");
    std::set<std::vector<int32_t>> runs;
    for (int64_t row = 0; row < ids.count(); row++)
        runs.insert(ids.row(row));
    for (const char *const *each = settings.banned_phrases; each && *each; each++) {
        require_text(*each, "banned_phrases", static_cast<int32_t>(each - settings.banned_phrases));
        Line phrase = normalized(characters_of(*each));
        std::vector<int32_t> first = tokenizer.encode(phrase, settings.generates).ids;
        require(!first.empty(), "banned_phrases: none may be blank");
        runs.insert(std::move(first));
        phrase.insert(phrase.begin(), {' ', {}});
        runs.insert(tokenizer.encode(phrase, settings.generates).ids);
    }
    std::vector<const std::vector<int32_t> *> rows;
    rows.reserve(runs.size());
    for (const std::vector<int32_t> &run : runs)
        rows.push_back(&run);
    return rows.empty() ? Rows() : Rows(rows);
}

} // namespace

attn_search_options unset_search()
{
    attn_search_options search;
    check(attn_search_options_unset(&search, sizeof search));
    return search;
}

void resolve(attn_search_options &search, const attn_translator &translator,
             const Settings &settings)
{
    const attn_search_options given = search;
    const char *prefix = settings.prefix.empty() ? nullptr : settings.prefix.c_str();
    check(attn_model_search_options(translator.model.get(), prefix, &search));
    search.flags &= ~ATTN_SEARCH_SAMPLE_UNSET;

    if (is_unset(given.beam)) {
        int32_t beam = settings.generates ? 1 : translating_beam;
        beam = is_unset(search.beam) ? beam : search.beam;
        search.beam = std::max(search.flags & ATTN_SEARCH_SAMPLE ? 1 : beam, search.n_best);
    }
    // A folder's early stop can drop the best translation half way.
    if (is_unset(given.stopping) && !settings.generates && search.stopping != ATTN_STOP_EXACT)
        search.stopping = ATTN_STOP_BEAM_SETTLED;
    if (!has_limit(given))
        set_default_limit(search, translator, settings.generates);
    if (is_unset(search.max_length))
        search.max_length = translator.rules.max_length;
    if (is_unset(search.max_length_ratio))
        search.max_length_ratio = 0;
}

Search::Search(const attn_translator &translator, const Settings &settings, int32_t sources)
    : options(search_of(translator, settings)), prefixes(options.prefixes, 2, "prefixes", sources),
      streams(options.streams, 1, "streams", sources),
      source_lengths(options.source_lengths, 1, "source_lengths", sources),
      end_id(options.end_id < 0 ? translator.options.end_id : options.end_id),
      banned(options.banned, 1, "banned"),
      banned_phrases(
          phrases_of(options.banned_phrases, translator.tokenizer(ATTN_TEXT_TARGET), settings)),
      repeatable(options.repeatable ? Rows(options.repeatable, 1, "repeatable")
                                    : Rows(translator.repeatable)),
      end_ids(options.end_ids, 1, "end_ids")
{
    options.prefixes = options.streams = options.source_lengths = nullptr;
    options.banned = banned.tensor();
    options.banned_phrases = banned_phrases.tensor();
    options.repeatable = repeatable.tensor();
    options.end_ids = end_ids.tensor();
}

bool Search::is_end(int32_t token) const
{
    for (int64_t i = 0; i < end_ids.count(); i++)
        if (end_ids.at(i) == token)
            return true;
    return token == end_id;
}

} // namespace attn
