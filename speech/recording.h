/* The part of a recording that is held, and the choice of the next window from it.
 *
 * Whisper invents text for silence, and loses words that an edge cuts. So a window starts just
 * before a sound, and ends at a long pause, or else where it is quietest. */
#ifndef SPEECH_RECORDING_H
#define SPEECH_RECORDING_H

#include "sound.h"

/* Spans and places count from the first frame that is held. */
struct recording {
    int64_t first_frame; /* That one's place in the whole recording. */
    int32_t position;    /* What comes before this is done with. */
    int32_t count;       /* Of samples. */
    bool has_ended;
    struct sound sound;
    float samples[HELD_FRAMES * FRAME_SAMPLES];
};

struct window {
    struct span span;
    bool is_cut; /* The sound goes on after it. */
};

enum finding {
    FOUND_WINDOW,
    FOUND_NOTHING_YET,
    FOUND_END
};

/* Drops what is done with, and reads as much as there is, and room for. */
attn_status speech_read_on(struct recording *self, const attn_speech_request *request,
                           attn_engine *engine);

/* Moves past what is not audible, and looks for a window of at most `longest` frames. */
enum finding speech_next_window(struct recording *self, int32_t longest, struct window *window);

attn_tensor speech_samples_of(const struct recording *self, struct span span);

/* A place's time in the whole recording. */
double speech_seconds_at(const struct recording *self, int32_t frame);

#endif
