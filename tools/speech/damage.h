/* Noticing a recording that is not whole, which libsndfile mostly reads as if it were. */
#ifndef TOOLS_SPEECH_DAMAGE_H
#define TOOLS_SPEECH_DAMAGE_H

#include <sndfile.h>
#include <stdint.h>

/* What is wrong with a file that has given its last frame, or NULL. `bytes` is its size. */
const char *find_damage(SNDFILE *file, const SF_INFO *info, int64_t frames, int64_t bytes);

#endif
