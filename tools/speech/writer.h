/* A transcript in each of the formats. */
#ifndef TOOLS_SPEECH_WRITER_H
#define TOOLS_SPEECH_WRITER_H

#include <attn/speech.h>

#include "base/buffer.h"

enum transcript_format {
    TRANSCRIPT_TEXT,
    TRANSCRIPT_JSONL,
    TRANSCRIPT_SRT,
    TRANSCRIPT_VTT
};

struct writer {
    int32_t format;
    const char *path; /* Of the recording. */
    int64_t segments;
    struct buffer out; /* What is not yet printed. */
};

/* With `is_named`, a line first tells this transcript from those of other recordings. */
void write_heading(struct writer *self, bool is_named);

void write_segment(struct writer *self, const attn_segment *segment);

#endif
