/* A tiny Whisper that hears the same French in any sound, and a sound for it. */
#ifndef ATTN_TESTS_HOST_TOY_SPEECH_H
#define ATTN_TESTS_HOST_TOY_SPEECH_H

#include <attn/speech.h>
#include <math.h>

/* It writes this for the first 2 s of a window. */
#define TOY_WORDS "Hi, yo."

/* It is freed when the test ends. */
attn_model *toy_speech_model(void);

/* Some samples, from the `first`, of a recording that is silent but for a tone of 0.5 s, a pause of
 * 0.3 s and another such tone. These start at `onset` seconds. */
static inline void toy_utter(float *samples, size_t first, size_t count, double onset)
{
    for (size_t i = 0; i < count; i++) {
        double time = (double)(first + i) / ATTN_SPEECH_RATE - onset;
        int is_heard = (time >= 0 && time < 0.5) || (time >= 0.8 && time < 1.3);
        samples[i] = is_heard ? (float)(0.3 * sin(4000 * time)) : 0;
    }
}

#endif
