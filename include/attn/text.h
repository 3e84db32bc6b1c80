/** @file
 * Strings in, strings out: libattn-text.
 *
 * This is a second library, which holds the tokenizers and the text rules. The rules of
 * <attn/attn.h> hold here too, but that attn_text_last_error() says why a call failed.
 *
 * All text is UTF-8, whatever the locale, and anything else is ATTN_INVALID_ARGUMENT. A span is two
 * byte offsets: its first, and the one past its last. Both lie on character boundaries.
 *
 * A source is either translated, by the text rules, or generated from, as Transformers would. Every
 * call makes the choice that attn_text_generates() tells.
 */
#ifndef ATTN_TEXT_H
#define ATTN_TEXT_H

#include <attn/attn.h>

ATTN_BEGIN_DECLS

typedef struct attn_translator attn_translator;
typedef struct attn_text_results attn_text_results;

enum attn_text_side {
    ATTN_TEXT_SOURCE = 0,
    ATTN_TEXT_TARGET = 1
};

/** Whether a rule applies. */
enum attn_text_rule {
    ATTN_TEXT_AUTO = 0, /**< As suits the model. */
    ATTN_TEXT_OFF = 1,
    ATTN_TEXT_ON = 2
};

enum attn_text_flags {
    ATTN_TEXT_WEIGHTS = 1, /**< Give the attention weights. */
    ATTN_TEXT_LINKS = 2,   /**< Give the words, and the links between them. */
    /** A text that is too long gets an empty result, in place of failing the call. */
    ATTN_TEXT_SKIP_LONG = 4,
    ATTN_TEXT_GENERATE = 8, /**< Generate, whatever the model and the prefix. @since 1.2 */
    /** A source's sentence that is too long loses its end, in translating and scoring. @since 1.2
     */
    ATTN_TEXT_TRUNCATE = 16,
    ATTN_TEXT_KEEP_LOOPS = 32, /**< Search without ATTN_SEARCH_BREAK_LOOPS. @since 1.2 */
    /** In generating, the names of sentinels, markers and the end token are text in a source, as
     * they always are in translating. Set it for text that strangers wrote. @since 1.2 */
    ATTN_TEXT_PLAIN = 64
};

typedef struct attn_text_options {
    uint32_t size;
    uint32_t flags; /**< A set of attn_text_flags. */
    /** An attn_text_rule: translate a source's sentences apart, and join them. */
    int32_t split;
    /** An attn_text_rule: give the model a sentence in capitals in ordinary case. */
    int32_t lower;
    /** An attn_text_rule: copy what the model cannot read into the translation. */
    int32_t carry;
    int32_t batch; /**< The most sentences of a call or request to run at a time; 32 by default. */
    /** The most tokens in a sentence, without its end token: 2048 by default, 0 for any. The
     * model's positions are a limit too. */
    int32_t max_tokens;
    /** Seconds after which the call or request ends with ATTN_CANCELLED; 0 (the default) for
     * never. */
    float timeout;
    /** Optional: the search, which is otherwise that of attn_text_search_options(). Its prefixes,
     * streams and source lengths have a row for each source. Its `progress` and `prompts` must be
     * NULL. */
    const attn_search_options *search;
    /** Optional: text to put before each sentence, in place of the asset `source.prefix`. It
     * ends a word, unless the model was trained with it written onto the source. */
    const char *source_prefix;
    /** Optional: receives each source's best translation, a part at a time, as it becomes final.
     * The parts of one item come in order, hold whole characters, are not terminated, and add up
     * to its result's text; those of different items may alternate. It is called on the calling or
     * stepping thread, and must not use its context. Any result but 0 ends the call or request with
     * ATTN_CANCELLED. */
    int32_t (*stream)(void *user, int32_t item, const void *text, size_t size);
    void *user; /**< Passed to `stream`. */
    /** Optional: a code that attn_text_language() lists, in place of the asset `source.language`.
     * If the model needs one and has none, the call fails. @since 1.2 */
    const char *source_language;
    const char *target_language; /**< Optional, alike, with `target.language`. @since 1.2 */
    /** Optional: words or phrases, up to a NULL. The search never writes the tokens that they have
     * at the start of a text or after a space. @since 1.2 */
    const char *const *banned_phrases;
} attn_text_options;

/** Any number of texts, each shorter than 256 MiB. */
typedef struct attn_texts {
    uint32_t size;
    int32_t count;
    const char *const *sources; /**< [count] */
    /** [count]. To translate, they are optional: the text that each translation must start with,
     * or NULL. */
    const char *const *targets;
    const size_t *source_sizes; /**< Optional: [count] bytes. Without it, a NUL ends each text. */
    const size_t *target_sizes; /**< Optional, alike. */
} attn_texts;

/** One source for an engine. All that it points to is copied when it is submitted. @since 1.2 */
typedef struct attn_text_request {
    uint32_t size;
    uint32_t flags;     /**< None are defined. */
    const char *source; /**< `source_size` bytes, fewer than 256 MiB. */
    size_t source_size;
    const char *target; /**< Optional: `target_size` bytes that the answer must start with. */
    size_t target_size;
    const attn_text_options *options; /**< Optional: as for a call with one source. */
    /** Called once, as <attn/engine.h> says of callbacks. With ATTN_OK, `results` has one item and
     * is the callee's to free. Otherwise it is NULL, and attn_text_last_error() says why. */
    void (*done)(void *user, attn_status status, attn_text_results *results);
    void *user; /**< Passed to `done`. */
} attn_text_request;

enum attn_text_result_flags {
    ATTN_TEXT_CUT_OFF = 1,  /**< A sentence reached the length limit before its end. */
    ATTN_TEXT_TOO_LONG = 2, /**< Nothing was run; see ATTN_TEXT_SKIP_LONG. */
    ATTN_TEXT_SPLIT = 4,    /**< The source was translated as several sentences. */
    ATTN_TEXT_UNSPLIT = 8,  /**< Never set. */
    ATTN_TEXT_LOWERED = 16, /**< Capitals were lowered. */
    /** ATTN_TEXT_TRUNCATE dropped some of the source, which is among `lost`. @since 1.2 */
    ATTN_TEXT_TRUNCATED = 32,
    ATTN_TEXT_LOOPED = 64, /**< The model began to loop, and was stopped from it. @since 1.2 */
    /** The model wrote an unknown token that stands for nothing in the source, and has no text.
     * @since 1.2 */
    ATTN_TEXT_UNKNOWN = 128
};

/** One translation, or one scored pair. Its arrays live as long as the attn_text_results, and an
 * empty one may be NULL. A blank source gives an empty text and no tokens.
 *
 * Where a source was split, the tokens are those of its sentences in order, each with its end
 * token, and the scores are the sums of theirs. */
typedef struct attn_text_result {
    uint32_t size;  /**< Set by the caller. */
    uint32_t flags; /**< A set of attn_text_result_flags. */
    float score;    /**< What it was ranked by, penalties included. */
    float log_probability;
    int32_t length;        /**< The number of tokens, end tokens included. */
    int32_t source_length; /**< Likewise, with those of the source prefix. */
    int32_t word_count;
    int32_t source_word_count;
    int32_t link_count;
    int32_t carried_count;
    int32_t respelt_count;
    int32_t lost_count;
    size_t text_size; /**< In bytes, without the NUL that follows them. */
    const char *text;
    const int32_t *tokens;     /**< [length] */
    const float *token_scores; /**< [length] log-probabilities, if a model was run. */
    /** [length, 2] spans of `text`. That of an end token, or of a character's first bytes, is
     * empty. */
    const int32_t *spans;
    const int32_t *source_tokens; /**< [source_length] */
    const int32_t *source_spans;  /**< [source_length, 2] spans of the source, as it was given. */
    /** [length, source_length], with ATTN_TEXT_WEIGHTS. NULL for a split source whose sentences
     * together are over `max_tokens` (2048 if that is 0), as the matrix grows with the square of
     * their number. */
    const float *weights;
    /** [word_count, 2] spans of `text`, with ATTN_TEXT_LINKS. White space separates words. In a
     * script that is written without it, each token is a word. */
    const int32_t *words;
    const int32_t *source_words; /**< [source_word_count, 2] spans of the source. */
    /** [link_count, 2]: a source word and a word of `text`, in order of the second and then the
     * first. Each word is linked to the source word that it attends to most, if there is one. */
    const int32_t *links;
    /** [link_count]: that weight, summed over the source word's tokens and averaged over the
     * word's. */
    const float *link_weights;
    /** [carried_count, 4]: a span of the source that the model cannot read, and its copy's span of
     * `text`. */
    const int32_t *carried;
    /** [respelt_count, 2] spans of the source that the model got in another form that it knows,
     * such as a straight quotation mark for a curly one. */
    const int32_t *respelt;
    /** [lost_count, 2] spans of the source that the model cannot read, and that were not copied. */
    const int32_t *lost;
} attn_text_result;

/** Why the calling thread's last failed call to this library failed; valid until its next failure.
 * Never NULL. @since 1.1 */
ATTN_API const char *attn_text_last_error(void);

/** Loads a model file, a checkpoint or a pretrained folder, and makes its translator.
 * @since 1.1 */
ATTN_API attn_status attn_translator_load(const char *path, attn_translator **translator);

/** Makes a translator from the tokenizers and text rules that are now among a model's assets. It
 * shares the model with the caller. No call changes a translator, so threads may share one.
 *
 * A model with no tokenizer at all is ATTN_UNSUPPORTED; with one, so is any call that needs the
 * other. Assets that are damaged, or do not fit the model, are ATTN_BAD_FILE. @since 1.1 */
ATTN_API attn_status attn_translator_create(const attn_model *model, attn_translator **translator);

/** Frees the translator. Its results stay valid, and its requests go on. @since 1.1 */
ATTN_API void attn_translator_free(attn_translator *translator);

/** Fills in the defaults. `size` is sizeof *options. @since 1.1 */
ATTN_API attn_status attn_text_options_init(attn_text_options *options, size_t size);

/** Fills in a search whose settings are all ATTN_UNSET. A call takes those from the model's
 * settings for its prefix. Failing that it translates with a beam of 5 and a length limit that
 * covers the model's training text, or generates greedily up to 512 tokens. `size` is
 * sizeof *options. @since 1.1 */
ATTN_API attn_status attn_text_search_options(const attn_translator *translator,
                                              attn_search_options *options, size_t size);

/** Fills in the beam and the length limit of `search` where they are unset, and whatever else is
 * unset that the model has a setting for, as a call with these options would. They may be NULL.
 * For a model that starts from its target language, it fills in a negative `start_id` too. It
 * serves a search on token ids. @since 1.2 */
ATTN_API attn_status attn_text_resolve_search(const attn_translator *translator,
                                              const attn_text_options *options,
                                              attn_search_options *search);

/** Tells whether calls with these options, which may be NULL, generate (1) or translate (0).
 *
 * Without ATTN_TEXT_GENERATE they translate with a model that was made for that or trained from
 * nothing, with a target language, or with a source prefix that starts with the word "translate" or
 * a language's tag. @since 1.2 */
ATTN_API attn_status attn_text_generates(const attn_translator *translator,
                                         const attn_text_options *options, int32_t *generates);

/** The code of the language at `index` among those that can be chosen for a side, or NULL past the
 * last; valid as long as the translator. @since 1.2 */
ATTN_API const char *attn_text_language(const attn_translator *translator, int32_t side,
                                        int32_t index);

/** Checks a request's options and queues it, from any thread, on an engine of the translator's
 * model. The rest is as for attn_engine_submit(). What is wrong with its text is found while the
 * engine steps, and goes to `done`. @since 1.2 */
ATTN_API attn_status attn_text_submit(attn_engine *engine, const attn_translator *translator,
                                      const attn_text_request *request, int64_t *id);

/** Translates the sources, or generates from them, on an engine of its own. `options` may be NULL.
 * An item's results have distinct texts, unless they are sampled. The first source that fails ends
 * the call, as does stopping the context. @since 1.1 */
ATTN_API attn_status attn_text_translate(attn_context *context, const attn_translator *translator,
                                         const attn_texts *texts, const attn_text_options *options,
                                         attn_text_results **results);

/** Scores each target given its source: one result for each pair, whose text is the target as it
 * was given. Nothing is split, lowered or carried, and blank text is its end token alone.
 * `options` may be NULL. @since 1.1 */
ATTN_API attn_status attn_text_score(attn_context *context, const attn_translator *translator,
                                     const attn_texts *texts, const attn_text_options *options,
                                     attn_text_results **results);

/** attn_text_score() with links, for text that is already segmented: the words are exactly what
 * white space separates, and each is tokenized alone. A pair with a blank side is not run, and has
 * no tokens or words.
 *
 * `reverse` is NULL, or translates from the targets' language to the sources', with its own source
 * prefix. With it the links are far better: a word has any number of them, and each one's weight
 * is a confidence of at most 1. A pair must then fit both models. @since 1.1 */
ATTN_API attn_status attn_text_align(attn_context *context, const attn_translator *translator,
                                     const attn_translator *reverse, const attn_texts *texts,
                                     const attn_text_options *options, attn_text_results **results);

/** Gives one result: `size` bytes of text, the tokens that attn_text_score() would make of them,
 * and their spans. `side` is an attn_text_side. Of `options`, which may be NULL, only the source
 * prefix, the languages, the timeout, ATTN_TEXT_GENERATE and ATTN_TEXT_PLAIN apply. @since 1.1 */
ATTN_API attn_status attn_text_tokenize(const attn_translator *translator, int32_t side,
                                        const char *text, size_t size,
                                        const attn_text_options *options,
                                        attn_text_results **results);

/** Gives one result: the text of `count` tokens, and their spans. Special tokens have no text, but
 * for the sentinels and markers of a model that generates with its stored prefix. Such a model also
 * follows its folder's `clean_up_tokenization_spaces`. Bytes that form no character become U+FFFD,
 * and an unknown token sets ATTN_TEXT_UNKNOWN. @since 1.1 */
ATTN_API attn_status attn_text_detokenize(const attn_translator *translator, int32_t side,
                                          const int32_t *tokens, int32_t count,
                                          attn_text_results **results);

/** A token's name, in which U+2581 starts a word; valid as long as the translator. NULL if the
 * side has no tokenizer, or no such token. @since 1.1 */
ATTN_API const char *attn_text_piece(const attn_translator *translator, int32_t side,
                                     int32_t token);

/** Frees the results. @since 1.1 */
ATTN_API void attn_text_results_free(attn_text_results *results);

/** The number of results of an item: the search's n_best, or fewer if there are no more, but at
 * least 1. It is 0 if there is no such item. @since 1.1 */
ATTN_API int32_t attn_text_results_count(const attn_text_results *results, int32_t item);

/** Describes an item's result in `result`. Rank 0 is the best. @since 1.1 */
ATTN_API attn_status attn_text_results_get(const attn_text_results *results, int32_t item,
                                           int32_t rank, attn_text_result *result);

ATTN_END_DECLS

#endif
