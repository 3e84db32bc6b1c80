/** @file
 * Beam search and sampling, as a loop that the caller drives.
 */
#ifndef ATTN_SEARCH_H
#define ATTN_SEARCH_H

#include <attn/tensor.h>

ATTN_BEGIN_DECLS

/* The loop, for any model:
 *
 *   while ((rows = attn_search_rows(search)) > 0) {
 *       reorder the model's state by attn_search_parents(search);
 *       run one step of the model on attn_search_tokens(search);
 *       attn_search_advance(context, search, &args);
 *   }
 *   attn_search_finish(search, &hypotheses);
 *
 * A row is a live hypothesis. The first step has one row per item; an item's rows are adjacent,
 * and leave when it is done. Ties go to the lower beam, then the lower token. */

#define ATTN_MAX_BEAM 4096

/** In `beam`, or any number from `min_length` to `top_p`, or `repetition_penalty`: leaves the
 * setting to the model, and else to the default. An unset beam is at least `n_best`. The two parts
 * of the length limit are the model's only if both are unset; `max_length` alone is a fixed limit.
 * @since 1.2 */
#define ATTN_UNSET (-1073741824)

/** Finished hypotheses are ranked by log-probability over this. Lengths count the end token. */
enum attn_length_penalty {
    ATTN_LENGTH_NONE = 0,
    ATTN_LENGTH_AVERAGE = 1, /**< length ^ alpha */
    ATTN_LENGTH_GNMT = 2     /**< ((5 + length) / 6) ^ alpha */
};

enum attn_stopping {
    /** When `beam` hypotheses have ended. Poor ones count too, so this can drop the best one half
     * way. It is Transformers' `early_stopping`. */
    ATTN_STOP_BEAM_ENDED = 0,
    ATTN_STOP_EXACT = 1, /**< When no live hypothesis can still enter the n best. */
    /** When `beam` hypotheses have ended, and no live one, at its present length, outranks the best
     * of them. @since 1.1 */
    ATTN_STOP_BEAM_SETTLED = 2
};

enum attn_search_flags {
    /** Draw `beam` independent samples for each item, in place of searching. */
    ATTN_SEARCH_SAMPLE = 1,
    /** attn_decoder_search() and attn_model_translate() keep each token's attention weights. */
    ATTN_SEARCH_KEEP_WEIGHTS = 2,
    /** Without ATTN_SEARCH_SAMPLE: sample if the model's settings say so, unless a beam above 1 is
     * set. @since 1.2 */
    ATTN_SEARCH_SAMPLE_UNSET = 4,
    /** No run of tokens comes a fourth time in a row, or more often than some run of the source
     * does. A hypothesis that was turned from one loop ends at its next, unless `min_length`
     * forbids that. @since 1.2 */
    ATTN_SEARCH_BREAK_LOOPS = 8,
    /** Search without those of the model's settings that libattn does not support, in place of
     * failing with ATTN_UNSUPPORTED. @since 1.2 */
    ATTN_SEARCH_SKIP_UNSUPPORTED = 16,
    /** For a Whisper model: after the prompt, times open and close each segment, and never go back.
     * A `score` is made of the probabilities among the tokens that are allowed, and its length
     * penalty does not count the prompt. @since 1.2 */
    ATTN_SEARCH_TIMES = 32
};

typedef struct attn_search_options {
    uint32_t size;
    uint32_t flags; /**< A set of attn_search_flags. */
    uint64_t seed;  /**< For sampling, of tokens and of attention. */
    int32_t beam;   /**< 5 by default; 1 is greedy search. */
    int32_t n_best; /**< How many hypotheses to return for each item, up to `beam`; 1 by default. */
    /** The first step's input. -1 (the default) is the model's own, and an error without a model.
     */
    int32_t start_id;
    /** -1 (the default) is the model's own; without a model, no token ends a hypothesis. */
    int32_t end_id;
    int32_t min_length; /**< How many tokens must come before the end token; 0 by default. */
    /** A hypothesis is cut off at max_length + max_length_ratio * its source's length, rounded
     * down: by default 10 + 2 n. */
    int32_t max_length;
    float max_length_ratio;
    int32_t length_penalty; /**< An attn_length_penalty; the average by default. */
    float length_alpha;     /**< 1 by default. */
    int32_t stopping;       /**< An attn_stopping; ATTN_STOP_BEAM_SETTLED by default. */
    /** Adds this times sum_j log min(1, total weight on key j) to a finished hypothesis's score
     * (Wu et al. 2016). It needs the attention weights. 0 by default. */
    float coverage_penalty;
    /** No run of this many tokens comes twice, the start token included; 0 (the default) is off. */
    int32_t no_repeat_ngram;
    float temperature;         /**< Sampling divides the logits by it; 1 by default. */
    int32_t top_k;             /**< Sampling keeps the k likeliest tokens; 0 (the default) all. */
    float top_p;               /**< Then the fewest whose probability reaches p; 1 by default. */
    int32_t attachment_dim;    /**< The width of attn_search_args.attachments; 0 by default. */
    const attn_tensor *banned; /**< Optional: integers [n], tokens that are never chosen. */
    /** Optional: integers [items, n], tokens that each item's hypotheses start with. A negative
     * one ends an item's prefix. A prefix overrides the bans and the minimum length. */
    const attn_tensor *prefixes;
    /** Optional: integers [items]. A draw depends on the seed and its item's stream, which without
     * this is the item's place in the batch or, in a model, a hash of its source. */
    const attn_tensor *streams;
    /** Optional: integers [items]. Without it they are 0, or what the decoder or model knows. */
    const attn_tensor *source_lengths;
    /** Optional, for attn_decoder_search() and attn_model_translate(). After each step they call
     * it, on the calling thread, for each item that took the step, with all the tokens that its
     * best hypothesis is now sure to start with. It must not use the call's context. A result other
     * than 0 ends the call with ATTN_CANCELLED. @since 1.1 */
    int32_t (*progress)(void *user, int32_t item, const int32_t *tokens, int32_t count);
    void *user; /**< Passed to `progress`. @since 1.1 */
    /** Optional: integers [n, longest], runs of tokens that never come. A negative one ends a run.
     * @since 1.2 */
    const attn_tensor *banned_phrases;
    /** Optional: integers [items, n], tokens that come before an item's prefix and in place of its
     * model's forced first token, such as a language. A negative one ends them. They are part of
     * its hypotheses, but count as certain. @since 1.2 */
    const attn_tensor *prompts;
    /** Optional: integers [n], tokens such as digits and punctuation. A run of these alone is a
     * loop only once it fills 32 tokens. @since 1.2 */
    const attn_tensor *repeatable;
    /** Optional: integers [n], further tokens that end a hypothesis. @since 1.2 */
    const attn_tensor *end_ids;
    /** Above 1, makes the tokens that a hypothesis has less likely, as in Transformers: it scales
     * their log-probabilities under a beam, and else their logits. 1 by default; 0 is off too.
     * @since 1.2 */
    double repetition_penalty;
} attn_search_options;

enum attn_search_args_flags {
    ATTN_SCORES_ARE_LOGITS = 1 /**< The search takes the log-softmax of the scores itself. */
};

/** What the model gave for the live rows. */
typedef struct attn_search_args {
    uint32_t size;
    uint32_t flags;            /**< A set of attn_search_args_flags. */
    const attn_tensor *scores; /**< Log-probabilities [rows, vocabulary]. NaN counts as -inf. */
    /** Optional, at every step or none: attention weights [rows, keys], kept with each token. */
    const attn_tensor *weights;
    const attn_tensor *attachments; /**< [rows, attachment_dim], kept with each token. */
} attn_search_args;

/** Fills in the defaults. `size` is sizeof *options. @since 1.0 */
ATTN_API attn_status attn_search_options_init(attn_search_options *options, size_t size);

/** Likewise, but leaves every setting unset that can be. @since 1.2 */
ATTN_API attn_status attn_search_options_unset(attn_search_options *options, size_t size);

/** Starts a search for `items` sources over tokens 0 to vocabulary - 1. @since 1.0 */
ATTN_API attn_status attn_search_create(const attn_search_options *options, int32_t items,
                                        int32_t vocabulary, attn_search **search);

/** Frees the search. @since 1.0 */
ATTN_API void attn_search_free(attn_search *search);

/** The number of live rows; 0 when the search is done. @since 1.0 */
ATTN_API int32_t attn_search_rows(const attn_search *search);

/** Each live row's last token; valid until the next advance. @since 1.0 */
ATTN_API const int32_t *attn_search_tokens(const attn_search *search);

/** The row of the step before that each live row continues (at first, its item); valid alike.
 * @since 1.0 */
ATTN_API const int32_t *attn_search_parents(const attn_search *search);

/** Each live row's item; valid alike. @since 1.0 */
ATTN_API const int32_t *attn_search_items(const attn_search *search);

/** Extends the live rows by one token. A failed call leaves the search as it was. @since 1.0 */
ATTN_API attn_status attn_search_advance(attn_context *context, attn_search *search,
                                         const attn_search_args *args);

/** Gives each item's n best. If the search is not done, its live rows count as cut off.
 * @since 1.0 */
ATTN_API attn_status attn_search_finish(const attn_search *search, attn_hypotheses **hypotheses);

ATTN_END_DECLS

#endif
