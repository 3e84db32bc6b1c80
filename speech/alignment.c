#include "alignment.h"

#include <math.h>
#include <stdlib.h>

enum {
    MEDIAN_REACH = 3,
    PAUSE = SECOND / 2
};

/* [tokens, frames] */
struct matrix {
    float *at;
    int32_t tokens, frames;
};

static float *row_of(struct matrix matrix, int32_t token)
{
    return matrix.at + (size_t)token * (size_t)matrix.frames;
}

/* The frames that words may lie on, from the window's start. On a pause, a short word could fit
 * whole. Returns their number. */
static int32_t list_frames(const struct sound *sound, struct span heard, int32_t *frames)
{
    int32_t count = 0;
    for (struct span rest = speech_trim(sound, heard); length_of(rest) > 0;) {
        struct span pause = speech_find_pause(sound, rest, PAUSE);
        for (int32_t frame = rest.start; frame < pause.start; frame++)
            frames[count++] = frame - heard.start;
        rest.start = pause.end;
    }
    return count;
}

/* One head's weights, as if it had seen only those frames. */
static void crop(const attn_hypothesis *hypothesis, int32_t head, const int32_t *frames,
                 struct matrix weights)
{
    const float *from = hypothesis->weights + (size_t)head * WINDOW_FRAMES;
    for (int32_t token = 0; token < weights.tokens; token++, from += hypothesis->source_length) {
        float sum = 1e-30F, *to = row_of(weights, token);
        for (int32_t i = 0; i < weights.frames; i++)
            sum += from[frames[i]];
        for (int32_t i = 0; i < weights.frames; i++)
            to[i] = from[frames[i]] / sum;
    }
}

/* Over the tokens, so that a frame that all of them look at counts for none. */
static void standardize(struct matrix weights)
{
    for (int32_t frame = 0; frame < weights.frames; frame++) {
        double sum = 0, squares = 0;
        for (int32_t token = 0; token < weights.tokens; token++) {
            double weight = row_of(weights, token)[frame];
            sum += weight;
            squares += weight * weight;
        }
        double mean = sum / weights.tokens, variance = squares / weights.tokens - mean * mean;
        double scale = variance > 0 ? 1 / sqrt(variance) : 0;
        for (int32_t token = 0; token < weights.tokens; token++) {
            float *weight = row_of(weights, token) + frame;
            *weight = (float)((*weight - mean) * scale);
        }
    }
}

/* The row is reflected at its ends. */
static float median_around(const float *row, int32_t frames, int32_t frame)
{
    float sorted[2 * MEDIAN_REACH + 1];
    for (int32_t count = 0; count <= 2 * MEDIAN_REACH; count++) {
        int32_t from = abs(frame + count - MEDIAN_REACH), to = count;
        float value = row[greater(lesser(from, 2 * (frames - 1) - from), 0)];
        for (; to > 0 && sorted[to - 1] > value; to--)
            sorted[to] = sorted[to - 1];
        sorted[to] = value;
    }
    return sorted[MEDIAN_REACH];
}

/* `affinity` has only the last of the tokens. */
static void add_medians(struct matrix weights, struct matrix affinity)
{
    for (int32_t token = 0; token < affinity.tokens; token++) {
        const float *row = row_of(weights, weights.tokens - affinity.tokens + token);
        for (int32_t frame = 0; frame < affinity.frames; frame++)
            row_of(affinity, token)[frame] += median_around(row, weights.frames, frame);
    }
}

struct cell {
    int32_t token, frame;
};

static float total_at(struct matrix totals, struct cell cell)
{
    if (cell.token < 0 || cell.frame < 0)
        return cell.token == cell.frame ? 0 : -INFINITY;
    return row_of(totals, cell.token)[cell.frame];
}

static struct cell best_before(struct matrix totals, struct cell cell)
{
    struct cell best = {cell.token - 1, cell.frame - 1};
    const struct cell others[] = {{cell.token, cell.frame - 1}, {cell.token - 1, cell.frame}};
    for (int i = 0; i < 2; i++)
        if (total_at(totals, others[i]) > total_at(totals, best))
            best = others[i];
    return best;
}

/* Dynamic time warping: the path from corner to corner with the most affinity, which it replaces
 * with the best total up to each cell. A token starts where the path enters its row. */
static void warp(struct matrix affinity, int32_t *starts)
{
    for (struct cell cell = {0}; cell.token < affinity.tokens; cell.token++) {
        starts[cell.token] = 0;
        for (cell.frame = 0; cell.frame < affinity.frames; cell.frame++)
            row_of(affinity, cell.token)[cell.frame] +=
                total_at(affinity, best_before(affinity, cell));
    }
    struct cell cell = {affinity.tokens - 1, affinity.frames - 1};
    for (; cell.token >= 0 && cell.frame >= 0; cell = best_before(affinity, cell))
        starts[cell.token] = cell.frame;
}

attn_status speech_align(const attn_hypothesis *hypothesis, int32_t count,
                         const struct sound *sound, struct span heard, int32_t *starts)
{
    if (!hypothesis->weights || hypothesis->length < count)
        return speech_fail(ATTN_UNSUPPORTED, "the model gave no attention weights for the words");
    int32_t listed[WINDOW_FRAMES] = {0}, frames = list_frames(sound, heard, listed);
    REQUIRE(frames > 0, "there are words to time, but no sound");
    float *room = calloc((size_t)(hypothesis->length + count) * (size_t)frames, sizeof *room);
    if (!room)
        return out_of_memory();
    struct matrix affinity = {room, count, frames};
    struct matrix weights = {row_of(affinity, count), hypothesis->length, frames};
    for (int32_t head = 0; head < hypothesis->source_length / WINDOW_FRAMES; head++) {
        crop(hypothesis, head, listed, weights);
        standardize(weights);
        add_medians(weights, affinity);
    }
    warp(affinity, starts);
    for (int32_t token = 0; token < count; token++)
        starts[token] = heard.start + listed[starts[token]];
    free(room);
    return ATTN_OK;
}
