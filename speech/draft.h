/* What one search wrote for a window: the segments that can be trusted, and how good they are. */
#ifndef SPEECH_DRAFT_H
#define SPEECH_DRAFT_H

#include "recording.h"
#include "transcriber.h"

struct piece {
    struct span frames;
    struct span tokens; /* Of the draft's `text`. */
};

struct draft {
    int32_t text[MAX_WRITTEN]; /* The pieces' tokens, without those of times. */
    struct piece pieces[MAX_WRITTEN / 2];
    int32_t text_count, piece_count;
    int32_t end;   /* The frame up to which the pieces account for the window. */
    float score;   /* The mean log-probability of all that was written. */
    float opening; /* The log-probability of the first token that is no time. */
    bool is_stuck; /* It repeats itself. */
    bool is_thin;  /* It has too few tokens for so much sound. */
};

/* Reads a hypothesis, whose first `skipped` tokens are its prompt. */
attn_status speech_read_draft(struct draft *self, const attn_transcriber *transcriber,
                              const struct sound *sound, struct span window,
                              const attn_hypothesis *hypothesis, int32_t skipped);

#endif
