#include "sound.h"

#include <math.h>
#include <string.h>

#define PI 3.14159265358979323846
#define LOWEST_CENTRE 300.0 /* In Hz. */
#define RISE 2.25F          /* 3.5 dB, which steady noise does not keep up for SHORTEST frames. */
#define FAINTEST 1e-10F     /* The power of 16-bit samples' rounding. */

enum {
    OCTAVES = 5,
    SMOOTHING = 5,            /* 100 ms holds whole periods of both 50 and 60 Hz. */
    SHORTEST = SMOOTHING + 3, /* A click, once smoothed, is shorter. */
    LASTING = 3 * SECOND / 2
};

/* A second-order band-pass filter, an octave wide. */
struct filter {
    double gain, feedback[2], state[2];
};

static struct filter octave_at(double centre)
{
    double angle = 2 * PI * centre / ATTN_SPEECH_RATE, width = sin(angle) / sqrt(8);
    return (struct filter){.gain = width / (1 + width),
                           .feedback = {2 * cos(angle) / (1 + width), (width - 1) / (1 + width)}};
}

static double filter(struct filter *self, double input)
{
    double output = self->gain * input + self->state[0];
    self->state[0] = self->state[1] + self->feedback[0] * output;
    self->state[1] = self->feedback[1] * output - self->gain * input;
    return output;
}

/* Two filters in a row keep a rumble out. */
static void measure(const float *samples, int32_t frames, double centre, float *power)
{
    struct filter first = octave_at(centre), second = first;
    for (int32_t frame = 0; frame < frames; frame++, samples += FRAME_SAMPLES) {
        double sum = 0;
        first.state[0] += 1e-20; /* Else silence would decay into subnormals, which are slow. */
        for (int32_t i = 0; i < FRAME_SAMPLES; i++) {
            double output = filter(&second, filter(&first, samples[i]));
            sum += output * output;
        }
        power[frame] = (float)(sum / FRAME_SAMPLES) + FAINTEST;
    }
}

static float mean_around(const float *power, int32_t frames, int32_t frame, int32_t reach)
{
    struct span around = {greater(frame - reach, 0), lesser(frame + reach + 1, frames)};
    float sum = 0;
    for (int32_t i = around.start; i < around.end; i++)
        sum += power[i];
    return sum / (float)length_of(around);
}

/* The highest level that holds throughout some LASTING frames around each: a morphological opening.
 * It follows a noise that starts, stops or fades, and passes under syllables. */
static void find_floor(const float *level, int32_t frames, float *lasting)
{
    int32_t width = lesser(LASTING, frames);
    memset(lasting, 0, (size_t)frames * sizeof *lasting);
    for (int32_t start = 0; start + width <= frames; start++) {
        float least = INFINITY;
        for (int32_t i = start; i < start + width; i++)
            least = level[i] < least ? level[i] : least;
        for (int32_t i = start; i < start + width; i++)
            lasting[i] = least > lasting[i] ? least : lasting[i];
    }
}

static void listen_to_octave(struct sound *self, const float *samples, double centre)
{
    float power[HELD_FRAMES], level[HELD_FRAMES], lasting[HELD_FRAMES];
    int32_t frames = self->frames;
    measure(samples, frames, centre, power);
    for (int32_t i = 0; i < frames; i++) {
        level[i] = mean_around(power, frames, i, SMOOTHING / 2);
        self->power[i] += power[i];
    }
    find_floor(level, frames, lasting);
    for (int32_t i = 0; i < frames; i++)
        self->audible[i] |= level[i] > RISE * lasting[i];
}

static void drop_clicks(struct sound *self)
{
    for (int32_t start = 0, end = 0; start < self->frames; start = ++end) {
        while (end < self->frames && self->audible[end])
            end++;
        if (end - start < SHORTEST)
            memset(self->audible + start, 0, (size_t)(end - start) * sizeof *self->audible);
    }
}

void speech_listen(struct sound *self, const float *samples, int32_t frames)
{
    *self = (struct sound){.frames = frames};
    for (int32_t octave = 0; octave < OCTAVES; octave++)
        listen_to_octave(self, samples, ldexp(LOWEST_CENTRE, octave));
    drop_clicks(self);
}

int32_t speech_count_audible(const struct sound *self, struct span span)
{
    int32_t count = 0;
    for (int32_t i = span.start; i < span.end; i++)
        count += self->audible[i];
    return count;
}

struct span speech_trim(const struct sound *self, struct span span)
{
    while (span.start < span.end && !self->audible[span.start])
        span.start++;
    while (span.start < span.end && !self->audible[span.end - 1])
        span.end--;
    return span;
}

struct span speech_find_pause(const struct sound *self, struct span span, int32_t least)
{
    for (int32_t start = span.start, end = start; start < span.end; start = ++end) {
        while (end < span.end && !self->audible[end])
            end++;
        if (end - start >= least)
            return (struct span){start, end};
    }
    return (struct span){span.end, span.end};
}

int32_t speech_quietest(const struct sound *self, struct span span, int32_t reach)
{
    int32_t quietest = span.start;
    float least = INFINITY;
    for (int32_t i = span.start; i < span.end; i++) {
        float power = mean_around(self->power, self->frames, i, reach);
        if (power <= least) {
            least = power;
            quietest = i;
        }
    }
    return quietest;
}
