/* Noticing a recording that is not whole, which libsndfile mostly reads as if it were. */
#ifndef TOOLS_SPEECH_DAMAGE_H
#define TOOLS_SPEECH_DAMAGE_H

#include "speech/audio.h"

/* What is wrong with a file that has given its last frame, or NULL. */
const char *find_damage(const struct audio *audio);

#endif
