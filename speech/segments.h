/* Handing a draft to the caller, as text and seconds. */
#ifndef SPEECH_SEGMENTS_H
#define SPEECH_SEGMENTS_H

#include "job.h"

/* Calls back with each piece of the best draft. `starts` is NULL, or has the frame at which each of
 * its tokens starts, and the last one ends. */
attn_status speech_deliver(struct job *self, const int32_t *starts);

#endif
