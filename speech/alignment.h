/* When each token was said, from where the alignment heads looked as they wrote it. */
#ifndef SPEECH_ALIGNMENT_H
#define SPEECH_ALIGNMENT_H

#include "sound.h"

/* Gives the frame at which each of a hypothesis's last `count` tokens starts. They never decrease,
 * and lie in `heard`, which starts where the window does, and is not all pause. */
attn_status speech_align(const attn_hypothesis *hypothesis, int32_t count,
                         const struct sound *sound, struct span heard, int32_t *starts);

#endif
