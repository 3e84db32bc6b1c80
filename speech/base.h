/* Whisper's units, and failing as the rest of libattn-text does. */
#ifndef SPEECH_BASE_H
#define SPEECH_BASE_H

#include <attn/speech.h>
#include <stdbool.h>

ATTN_BEGIN_DECLS

/* Lengths and places are in frames: the 20 ms of one encoder position, and of one time token. */
enum {
    SECOND = 50,
    FRAME_SAMPLES = ATTN_SPEECH_RATE / SECOND,
    WINDOW_FRAMES = 30 * SECOND,
    MAX_WRITTEN = 224 /* The tokens that the model writes for a window. */
};

/* From `start` up to, but not including, `end`. */
struct span {
    int32_t start, end;
};

#define TRY(call)                                                                                  \
    do {                                                                                           \
        attn_status status_ = (call);                                                              \
        if (status_ != ATTN_OK)                                                                    \
            return status_;                                                                        \
    } while (0)

#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            (void)speech_fail(ATTN_INVALID_ARGUMENT, __VA_ARGS__);                                 \
            return ATTN_INVALID_ARGUMENT;                                                          \
        }                                                                                          \
    } while (0)

/* Sets the message of attn_text_last_error(), and returns `status`. */
__attribute__((format(printf, 2, 3))) attn_status speech_fail(attn_status status,
                                                              const char *format, ...);

/* Reads the struct of a program that may be older or newer than the library. */
attn_status speech_read_request(const attn_speech_request *given, attn_speech_request *known);

/* Reads one of the model's search settings. If it is not true or false, `flag` stays. */
attn_status speech_read_flag(const attn_model *model, const char *key, bool *flag);

/* Passes on what a call to libattn returned, with its message. */
static inline attn_status from_core(attn_status status)
{
    if (status != ATTN_OK)
        (void)speech_fail(status, "%s", attn_last_error());
    return status;
}

static inline attn_status out_of_memory(void)
{
    (void)speech_fail(ATTN_OUT_OF_MEMORY, "out of memory for the recording");
    return ATTN_OUT_OF_MEMORY;
}

static inline int32_t lesser(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

static inline int32_t greater(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

static inline int32_t length_of(struct span span)
{
    return span.end - span.start;
}

ATTN_END_DECLS

#endif
