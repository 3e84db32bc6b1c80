#include "recording.h"

#include <math.h>
#include <string.h>

/* Mixing and resampling overshoot 1 a little. Integers that were not scaled do so by far. */
#define LOUDEST 100.0F

enum {
    HELD_SAMPLES = HELD_FRAMES * FRAME_SAMPLES,
    MARGIN = SECOND / 2, /* Around a sound, whose ends may be faint. */
    LONG_PAUSE = 2 * SECOND,
    CUT_REACH = SECOND / 10
};

static int64_t samples_read(const struct recording *self)
{
    return self->first_frame * FRAME_SAMPLES + self->count;
}

static void drop_the_past(struct recording *self)
{
    int32_t frames = self->position - CONTEXT_FRAMES, count = frames * FRAME_SAMPLES;
    if (frames <= 0)
        return;
    self->first_frame += frames;
    self->position -= frames;
    self->count -= count;
    memmove(self->samples, self->samples + count, (size_t)self->count * sizeof *self->samples);
}

static int32_t read_part(struct recording *self, const attn_speech_request *request, int32_t room)
{
    float *to = self->samples + self->count;
    if (request->read)
        return request->read(request->user, to, room);
    size_t at = (size_t)samples_read(self), left = request->count - at;
    int32_t count = left < (size_t)room ? (int32_t)left : room;
    if (count)
        memcpy(to, request->samples + at, (size_t)count * sizeof *to);
    return count;
}

static attn_status take_part(struct recording *self, int32_t count)
{
    for (int32_t end = self->count + count; self->count < end; self->count++) {
        float sample = self->samples[self->count];
        REQUIRE(fabsf(sample) <= LOUDEST, "the sample at %.3f s is %g, but must be %s",
                (double)samples_read(self) / ATTN_SPEECH_RATE, (double)sample,
                isfinite(sample) ? "from -1 to 1: divide 16-bit values by 32768" : "finite");
    }
    return ATTN_OK;
}

static bool is_ready(const struct recording *self)
{
    return self->has_ended || self->count == HELD_SAMPLES;
}

attn_status speech_read_on(struct recording *self, const attn_speech_request *request,
                           attn_engine *engine)
{
    drop_the_past(self);
    while (!is_ready(self)) {
        int32_t room = HELD_SAMPLES - self->count, count = read_part(self, request, room);
        if (count == ATTN_SPEECH_LATER)
            break;
        if (count < 0)
            return speech_fail(ATTN_CANCELLED, "the request's `read` ended it");
        REQUIRE(count <= room, "read: gave %d samples, but there was room for %d", count, room);
        self->has_ended = count == 0;
        TRY(take_part(self, count));
        TRY(from_core(attn_engine_poll(engine)));
    }
    return ATTN_OK;
}

/* The last frame of a recording may be short. It is filled with its last sample, not to click. */
static void listen_to_all(struct recording *self)
{
    int32_t frames = (self->count + FRAME_SAMPLES - 1) / FRAME_SAMPLES;
    for (int32_t i = self->count; i < frames * FRAME_SAMPLES; i++)
        self->samples[i] = self->samples[i - 1];
    speech_listen(&self->sound, self->samples, frames);
}

static struct window window_from(const struct recording *self, int32_t onset, int32_t longest)
{
    const struct sound *sound = &self->sound;
    int32_t start = self->position, limit = start + longest;
    struct span pause = speech_find_pause(sound, (struct span){onset, sound->frames}, LONG_PAUSE);
    int32_t end = lesser(pause.start + MARGIN, sound->frames);
    if (end <= limit)
        return (struct window){{start, end}, false};
    int32_t cut = speech_quietest(sound, (struct span){limit - longest / 5, limit}, CUT_REACH);
    return (struct window){{start, cut}, true};
}

enum finding speech_next_window(struct recording *self, int32_t longest, struct window *window)
{
    if (!is_ready(self))
        return FOUND_NOTHING_YET;
    listen_to_all(self);
    int32_t judged = self->sound.frames - (self->has_ended ? 0 : CONTEXT_FRAMES);
    struct span audible = speech_trim(&self->sound, (struct span){self->position, judged});
    if (self->has_ended && length_of(audible) <= 0)
        return FOUND_END;
    self->position = greater(self->position, audible.start - MARGIN);
    if (!self->has_ended && self->position > CONTEXT_FRAMES)
        return FOUND_NOTHING_YET; /* A whole window from there is not yet held. */
    *window = window_from(self, audible.start, longest);
    return FOUND_WINDOW;
}

attn_tensor speech_samples_of(const struct recording *self, struct span span)
{
    int32_t start = span.start * FRAME_SAMPLES, end = lesser(span.end * FRAME_SAMPLES, self->count);
    attn_tensor view;
    return *attn_tensor_1d(&view, ATTN_FLOAT32, self->samples + start, end - start);
}

double speech_seconds_at(const struct recording *self, int32_t frame)
{
    /* Whole frames only, so that no rounding of a time can put it past the recording's end. */
    return (double)(self->first_frame + lesser(frame, self->count / FRAME_SAMPLES)) / SECOND;
}
