/** @file
 * Whisper's view of sound.
 */
#ifndef ATTN_AUDIO_H
#define ATTN_AUDIO_H

#include <attn/tensor.h>

ATTN_BEGIN_DECLS

/* A speech model is one whose `mel_bins` is above 0. Its sources, in a batch or a request, are
 * float32 samples at 16 kHz, from -1 to 1. Each is padded with silence to 30 s, the most it may
 * have, and becomes 1500 states. It cannot be trained or join an ensemble.
 *
 * In a search, its attention weights are those of each head in its setting `alignment_heads`, side
 * by side. Without that setting, they are those of all heads of the upper half of the layers. */

/** Writes the log-mel spectrogram of float32 `samples` [n] at 16 kHz to `features` [frames, bins],
 * as Whisper takes it. A frame is 160 samples on from the last. There must be at least 2, and
 * enough for the samples, which silence follows. @since 1.2 */
ATTN_API attn_status attn_log_mel(attn_context *context, const attn_tensor *samples,
                                  const attn_tensor *features);

ATTN_END_DECLS

#endif
