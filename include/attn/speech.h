/** @file
 * Speech in, text and times out: Whisper, in libattn-text.
 *
 * The rules of <attn/text.h> hold here, and attn_text_last_error() says why a call failed. Samples
 * are mono floats from -1 to 1, ATTN_SPEECH_RATE to the second. Times are seconds from the start of
 * the recording. They never decrease, or pass its end.
 */
#ifndef ATTN_SPEECH_H
#define ATTN_SPEECH_H

#include <attn/text.h>

ATTN_BEGIN_DECLS

#define ATTN_SPEECH_RATE 16000

/** What a request's `read` gives if it has no samples yet. It is asked again at the next step. */
#define ATTN_SPEECH_LATER (-2)

typedef struct attn_transcriber attn_transcriber;

enum attn_speech_flags {
    ATTN_SPEECH_TRANSLATE = 1, /**< Write English, whatever is spoken. */
    ATTN_SPEECH_WORDS = 2      /**< Give each word's times too. The text stays the same. */
};

/** A sentence or so. It is valid during the callback that receives it. @since 1.2 */
typedef struct attn_segment {
    uint32_t size;      /**< Set by the library. */
    int32_t word_count; /**< 0 without ATTN_SPEECH_WORDS. */
    double start;
    double end;
    const char *text; /**< Not empty, with no white space at its ends. */
    size_t text_size; /**< In bytes, without the NUL that follows them. */
    /** What joins it to the text before: a space, or nothing for the first segment and in a script
     * that is written without spaces. */
    const char *separator;
    const char *language; /**< The code of the language that is spoken. */
    /** [word_count, 2] spans of `text`, punctuation included. In a script that is written without
     * spaces, a word is a token or a character. */
    const int32_t *words;
    const double *word_times; /**< [word_count, 2]: each word's start and end. */
} attn_segment;

/** One recording, of any length. Zero is each field's default. Its callbacks run on the calling or
 * stepping thread, as <attn/engine.h> says of callbacks. @since 1.2 */
typedef struct attn_speech_request {
    uint32_t size;
    uint32_t flags; /**< A set of attn_speech_flags. */
    int32_t beam;   /**< 0 is 5. */
    float timeout;  /**< Seconds after which it ends with ATTN_CANCELLED; 0 for never. */
    /** [count]: the whole recording. It is not copied, so keep it until the request is done. */
    const float *samples;
    size_t count;
    /** In place of `samples`: feeds the recording in parts, of which some 35 seconds are held at a
     * time. It writes up to `room` samples and returns their number, 0 at the recording's end, or
     * ATTN_SPEECH_LATER. -1 ends the request with ATTN_CANCELLED. The parts' sizes change nothing.
     */
    int32_t (*read)(void *user, float *samples, int32_t room);
    /** Optional: a code that attn_speech_language() lists. Without it, the first clear speech
     * decides, until some is clearly in another language. */
    const char *language;
    /** Optional: text that shows how to spell names and terms. Its last 150 tokens go before every
     * part of the recording. */
    const char *prompt;
    /** Receives each segment, in order, as it becomes final. Any result but 0 ends the request with
     * ATTN_CANCELLED. */
    int32_t (*segment)(void *user, const attn_segment *segment);
    /** For attn_speech_submit(): called once, last. After a failure, attn_text_last_error() says
     * why. */
    void (*done)(void *user, attn_status status);
    void *user; /**< Passed to the callbacks. */
} attn_speech_request;

/** Makes a transcriber, which shares the model with the caller. No call changes it, so threads may
 * share one. A model that is not for speech is ATTN_UNSUPPORTED. @since 1.2 */
ATTN_API attn_status attn_transcriber_create(const attn_model *model,
                                             attn_transcriber **transcriber);

/** Frees the transcriber. Its requests go on. @since 1.2 */
ATTN_API void attn_transcriber_free(attn_transcriber *transcriber);

/** The code of the model's language at `index`, such as "en", or NULL past the last; valid as long
 * as the transcriber. @since 1.2 */
ATTN_API const char *attn_speech_language(const attn_transcriber *transcriber, int32_t index);

/** Transcribes a recording, on an engine of its own. Where nobody speaks there is no segment. A
 * sample that is not finite, or is far outside its range, is ATTN_INVALID_ARGUMENT. Stopping the
 * context ends the call. @since 1.2 */
ATTN_API attn_status attn_speech_transcribe(attn_context *context,
                                            const attn_transcriber *transcriber,
                                            const attn_speech_request *request);

/** Checks a request and queues it, from any thread, on an engine of the transcriber's model, whose
 * recordings share their steps. The rest is as for attn_engine_submit(). What is wrong with the
 * samples is found while the engine steps, and goes to `done`. @since 1.2 */
ATTN_API attn_status attn_speech_submit(attn_engine *engine, const attn_transcriber *transcriber,
                                        const attn_speech_request *request, int64_t *id);

ATTN_END_DECLS

#endif
