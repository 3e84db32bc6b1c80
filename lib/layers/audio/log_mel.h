/* The log-mel spectrogram of Radford et al. 2022. */
#ifndef ATTN_AUDIO_LOG_MEL_H
#define ATTN_AUDIO_LOG_MEL_H

#include <attn/tensor.h>

#include "core/call.h"

enum {
    SAMPLE_RATE = 16000,
    HOP = 160,
    MAX_MEL_BINS = 1024
};

/* The samples of each row of a checked float32 tensor, up to its optional length, are finite. */
attn_status check_samples(const attn_tensor *samples, const char *name, const attn_tensor *lengths);

/* `features` is [frames, bins], with 2 frames at least. Silence follows the samples. */
void log_mel(struct worker *worker, const float *samples, int64_t count, struct matrix features);

#endif
