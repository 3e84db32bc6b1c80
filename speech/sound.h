/* Telling sounds that could be speech from silence, hiss and hum.
 *
 * Speech rises and falls several times a second, and those do not. So a frame is audible if, in
 * some octave, it stands above the level that lasts around it. Loudness itself plays no part. */
#ifndef SPEECH_SOUND_H
#define SPEECH_SOUND_H

#include "base.h"

enum {
    /* What is held on each side of a window, so that its frames are judged as any others are. */
    CONTEXT_FRAMES = 2 * SECOND,
    HELD_FRAMES = WINDOW_FRAMES + 2 * CONTEXT_FRAMES
};

struct sound {
    int32_t frames;
    bool audible[HELD_FRAMES];
    float power[HELD_FRAMES]; /* Of all the octaves together. */
};

/* `samples` is [frames * FRAME_SAMPLES]. */
void speech_listen(struct sound *self, const float *samples, int32_t frames);

int32_t speech_count_audible(const struct sound *self, struct span span);

/* From the first audible frame of a span to its last; empty, and at its end, if it has none. */
struct span speech_trim(const struct sound *self, struct span span);

/* The first run of at least `least` frames of a span that are not audible; else empty, likewise. */
struct span speech_find_pause(const struct sound *self, struct span span, int32_t least);

/* The frame of a span with the least power within `reach` of it. */
int32_t speech_quietest(const struct sound *self, struct span span, int32_t reach);

#endif
