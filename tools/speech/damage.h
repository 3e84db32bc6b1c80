/* Noticing a recording that is not whole, which libsndfile mostly reads as if it were. */
#ifndef TOOLS_SPEECH_DAMAGE_H
#define TOOLS_SPEECH_DAMAGE_H

#include "speech/audio.h"

/* The file that libsndfile reads, whose offset it moves. */
int read_descriptor(const struct audio *audio);

/* Where an MP3 that has given its last frame goes on, or 0. libsndfile stops at the length that the
 * first frame states or suggests, though files may have been joined, or the bit rate may fall. */
int64_t find_more_mp3(const struct audio *audio);

/* What is wrong with a file that has given its last frame, or NULL. */
const char *find_damage(const struct audio *audio);

#endif
