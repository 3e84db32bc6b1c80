/* Reading a recording as the library takes it: in one channel, at its rate. */
#ifndef TOOLS_SPEECH_AUDIO_H
#define TOOLS_SPEECH_AUDIO_H

#include <soxr.h>

#include "speech/pipe.h"

/* A failure ends the samples, and leaves a `problem`. A zeroed one may be closed. */
struct audio {
    struct buffer problem;
    const char *path;
    int descriptor;
    struct pipe pipe;
    SNDFILE *file;
    SF_INFO info;
    int64_t bytes, frames_read;
    int64_t start; /* The byte at which `file` starts. */
    soxr_t resampler;
    float *block;
};

/* "-" is standard input. */
void audio_open(struct audio *self, const char *path);

/* Returns the number of samples, which is 0 at the end. */
int32_t audio_read(struct audio *self, float *samples, int32_t room);

/* In seconds; 0 if it is not known. */
double audio_length(const struct audio *self);
double audio_position(const struct audio *self);

void audio_close(struct audio *self);

#endif
