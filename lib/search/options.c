/* A search's options: their defaults and their checks. */
#include "core/options.h"

#include <float.h>

#include "core/arithmetic.h"
#include "core/check.h"
#include "core/tensor.h"
#include "search/policy.h"

enum {
    MAX_ALPHA = 16 /* Keeps any length's penalty within a double's range. */
};

/* The settings that can be unset, with their defaults. */
/* clang-format off */
#define SETTINGS(X) \
    X(beam, 5) \
    X(min_length, 0) \
    X(max_length, 10) \
    X(max_length_ratio, 2) \
    X(length_penalty, ATTN_LENGTH_AVERAGE) \
    X(length_alpha, 1) \
    X(stopping, ATTN_STOP_BEAM_SETTLED) \
    X(coverage_penalty, 0) \
    X(no_repeat_ngram, 0) \
    X(temperature, 1) \
    X(top_k, 0) \
    X(top_p, 1) \
    X(repetition_penalty, 1)
/* clang-format on */
#define AS_DEFAULT(field, value) .field = (value),
#define AS_UNSET(field, value) .field = ATTN_UNSET,
#define COMPLETE(field, value)                                                                     \
    options->field = options->field == ATTN_UNSET ? (value) : options->field;

static const attn_search_options defaults = {
    .size = sizeof defaults, .n_best = 1, .start_id = -1, .end_id = -1, SETTINGS(AS_DEFAULT)};

static const attn_search_options unset = {.size = sizeof unset,
                                          .flags = ATTN_SEARCH_SAMPLE_UNSET,
                                          .n_best = 1,
                                          .start_id = -1,
                                          .end_id = -1,
                                          SETTINGS(AS_UNSET)};

attn_status attn_search_options_init(attn_search_options *options, size_t size)
{
    return OPTIONS_WRITE(options, size, &defaults);
}

attn_status attn_search_options_unset(attn_search_options *options, size_t size)
{
    return OPTIONS_WRITE(options, size, &unset);
}

attn_status search_options_read(attn_search_options *known, const attn_search_options *given)
{
    const attn_search_options *options = given; /* The public name, for messages. */
    *known = options ? defaults : unset;
    return options ? OPTIONS_READ(known, options) : ATTN_OK;
}

void search_options_complete(attn_search_options *options)
{
    if (options->beam == ATTN_UNSET)
        options->beam = (int32_t)greater(defaults.beam, options->n_best);
    if (options->max_length != ATTN_UNSET && options->max_length_ratio == ATTN_UNSET)
        options->max_length_ratio = 0;
    if (options->repetition_penalty == 0)
        options->repetition_penalty = 1;
    SETTINGS(COMPLETE)
}

static attn_status check_scoring(const attn_search_options *options)
{
    REQUIRE_RANGE(options, length_penalty, ATTN_LENGTH_NONE, ATTN_LENGTH_GNMT);
    REQUIRE_REAL(options, length_alpha, -MAX_ALPHA, MAX_ALPHA);
    REQUIRE_RANGE(options, stopping, ATTN_STOP_BEAM_ENDED, ATTN_STOP_BEAM_SETTLED);
    REQUIRE_REAL(options, coverage_penalty, 0, FLT_MAX);
    REQUIRE(options->temperature >= FLT_MIN && options->temperature <= FLT_MAX,
            "temperature: %g, but must be finite and above 0", (double)options->temperature);
    REQUIRE_RANGE(options, top_k, 0, INT32_MAX);
    REQUIRE(options->top_p > 0 && options->top_p <= 1,
            "top_p: %g, but must be above 0 and at most 1", (double)options->top_p);
    REQUIRE(options->repetition_penalty >= FLT_MIN && options->repetition_penalty <= FLT_MAX,
            "repetition_penalty: %g, but must be finite and above 0", options->repetition_penalty);
    return ATTN_OK;
}

static attn_status check_lengths(const attn_search_options *options)
{
    REQUIRE_RANGE(options, min_length, 0, INT32_MAX);
    REQUIRE_REAL(options, max_length_ratio, 0, FLT_MAX);
    REQUIRE_RANGE(options, max_length, options->max_length_ratio > 0 ? 0 : 1, INT32_MAX);
    REQUIRE_RANGE(options, no_repeat_ngram, 0, INT32_MAX);
    return ATTN_OK;
}

attn_status check_search_settings(const attn_search_options *options)
{
    REQUIRE_RANGE(options, beam, 1, ATTN_MAX_BEAM);
    TRY(check_scoring(options));
    return check_lengths(options);
}

/* An optional matrix of `rows` runs, or of any number if that is negative. */
static attn_status check_runs(const attn_tensor *runs, const char *name, int64_t rows,
                              int32_t vocabulary)
{
    if (!runs)
        return ATTN_OK;
    TRY(check_tensor(runs, name, INTEGERS, 2, 2));
    TRY(CHECK_SHAPE(runs, name, INTEGERS, rows < 0 ? runs->shape[0] : rows, width_of(runs)));
    for (int64_t row = 0; row < runs->shape[0]; row++) {
        int32_t length = run_length(runs, row);
        for (int32_t i = 0; i < length; i++) {
            long long id = integer_in_row(runs, row, i);
            REQUIRE(id < vocabulary, "%s: token id %lld is outside the vocabulary of %d", name, id,
                    vocabulary);
        }
    }
    return ATTN_OK;
}

static attn_status check_ids(const attn_tensor *ids, const char *name, int32_t vocabulary)
{
    if (!ids)
        return ATTN_OK;
    TRY(check_tensor(ids, name, INTEGERS, 1, 1));
    return check_tokens(ids, name, NULL, vocabulary);
}

static attn_status check_tensors(const attn_search_options *options, int32_t items,
                                 int32_t vocabulary)
{
    TRY(check_ids(options->banned, "banned", vocabulary));
    TRY(check_ids(options->repeatable, "repeatable", vocabulary));
    TRY(check_ids(options->end_ids, "end_ids", vocabulary));
    TRY(check_runs(options->banned_phrases, "banned_phrases", -1, vocabulary));
    TRY(check_runs(options->prompts, "prompts", items, vocabulary));
    TRY(check_runs(options->prefixes, "prefixes", items, vocabulary));
    TRY(CHECK_OPTIONAL(options->streams, "streams", INTEGERS, items));
    return check_integers(options->source_lengths, "source_lengths", items, 0, INT32_MAX);
}

attn_status check_search_options(const attn_search_options *options, int32_t items,
                                 int32_t vocabulary)
{
    REQUIRE(vocabulary >= 1 && vocabulary <= MAX_WIDTH, "vocabulary: %d, but must be from 1 to %d",
            vocabulary, MAX_WIDTH);
    REQUIRE_FLAGS(options, flags, 2 * ATTN_SEARCH_TIMES - 1);
    TRY(check_search_settings(options));
    REQUIRE_RANGE(options, n_best, 1, options->beam);
    REQUIRE(items >= 0 && items <= INT32_MAX / options->beam,
            "items: %d, but must be from 0 to %d with a beam of %d", items,
            INT32_MAX / options->beam, options->beam);
    /* The start token is only ever an input, so it may lie outside the vocabulary. */
    REQUIRE(options->start_id >= 0, "start_id: %d, but a search needs a start token",
            options->start_id);
    REQUIRE_RANGE(options, end_id, -1, vocabulary - 1);
    REQUIRE_RANGE(options, attachment_dim, 0, MAX_WIDTH);
    return check_tensors(options, items, vocabulary);
}

attn_status check_fed_search(const attn_search_options *options, int32_t vocabulary,
                             bool has_weights)
{
    REQUIRE_RANGE(options, start_id, 0, vocabulary - 1);
    REQUIRE(options->attachment_dim == 0,
            "attachment_dim: only a search that the caller drives has attachments");
    REQUIRE(has_weights || options->coverage_penalty == 0,
            "coverage_penalty: needs attention weights, and the decoder has none");
    return ATTN_OK;
}
