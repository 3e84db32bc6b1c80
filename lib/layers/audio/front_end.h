/* Whisper's front end: a window's log-mel features, then two convolutions over time. */
#ifndef ATTN_AUDIO_FRONT_END_H
#define ATTN_AUDIO_FRONT_END_H

#include "layers/audio/log_mel.h"
#include "layers/linear.h"

enum {
    WINDOW_SAMPLES = 30 * SAMPLE_RATE,
    WINDOW_STATES = WINDOW_SAMPLES / HOP / 2
};

struct audio_front_end {
    struct linear convolutions[2]; /* The second has a stride of 2. */
};

/* Adds the convolutions' parameters, each under its prefix. */
struct audio_front_end audio_front_end_add(attn_parameters *table, const char *first,
                                           const char *second, int64_t mel_bins, int64_t width);

/* Writes x [WINDOW_STATES, width], from at most WINDOW_SAMPLES. */
void hear(struct worker *worker, const struct audio_front_end *self, const float *samples,
          int64_t count, struct matrix x);

#endif
