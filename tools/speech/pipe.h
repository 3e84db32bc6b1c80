/* Recordings from a pipe, in which libsndfile cannot seek as it needs to. */
#ifndef TOOLS_SPEECH_PIPE_H
#define TOOLS_SPEECH_PIPE_H

#include <sndfile.h>
#include <stdio.h>

#include "base/buffer.h"

struct pipe {
    int descriptor;
    int error;          /* An errno. */
    struct buffer head; /* The first bytes, which may be read again. */
    sf_count_t position, taken;
    bool is_streamed;
    FILE *copy;
};

/* WAV is read as it comes. Any other format is first copied to a temporary file. NULL on failure.
 */
SNDFILE *pipe_open(struct pipe *self, int descriptor, SF_INFO *info);

void pipe_close(struct pipe *self);

#endif
