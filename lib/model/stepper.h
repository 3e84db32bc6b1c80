/* All that the engine knows of a model: how to encode sources, and to step their hypotheses. */
#ifndef ATTN_MODEL_STEPPER_H
#define ATTN_MODEL_STEPPER_H

#include <attn/model.h>

#include "core/call.h"
#include "layers/row_tokens.h"

/* What is to be searched for. Its arrays outlast the search. */
struct source {
    const int32_t *tokens; /* NULL for speech. */
    const float *samples;
    int32_t sample_count;
    int32_t length; /* Of its states; at least 1. */
    int32_t beam;
    uint64_t seed; /* With the stream, of attention's random draws. */
    int64_t stream;
    /* Optional: the heads whose weights are wanted apart, each as layer * heads + head. */
    const int32_t *heads;
    int32_t weights_width;
};

/* A source inside a model, with the states of its hypotheses. It is an object, and an
 * architecture's own struct starts with it. */
struct track {
    struct object object;
    struct source source;
    bool is_encoded;
};

/* One track's share of a step. */
struct feed {
    struct track *track;
    struct row_tokens input;
    struct matrix weights; /* Optional [tokens, weights_width]: receives the attention weights. */
};

/* Whatever gives up in these can be done again. */
struct stepper {
    /* Roughly what a track takes when its hypotheses have so many tokens between them. */
    int64_t (*track_bytes)(const attn_model *model, int64_t source_length, int64_t tokens);
    /* NULL when out of memory. `like` is NULL, or an encoded track of the same source. */
    struct track *(*open)(const attn_model *model, const struct source *source,
                          const struct track *like);
    /* Encodes tracks together. With `in_part` there is one, which may take more calls. */
    void (*encode)(struct worker *worker, const attn_model *model, struct track *const *tracks,
                   int32_t count, bool in_part);
    /* Returns a hidden state for each token, feed after feed, in scratch memory. */
    struct matrix (*step)(struct worker *worker, const attn_model *model, const struct feed *feeds,
                          int32_t count);
    /* Turns hidden states into logits. */
    void (*head)(struct worker *worker, const attn_model *model, struct matrix hidden,
                 struct matrix logits);
    /* Makes the rows of the last step those that the next one continues. */
    void (*commit)(const attn_model *model, const struct feed *feed);
};

static inline int64_t tokens_in(const struct feed *feed)
{
    return (int64_t)feed->input.rows * feed->input.span;
}

/* For `open`: a zeroed struct of so many bytes that starts with its track, or NULL. */
static inline void *track_create(size_t size, void (*destroy)(void *self),
                                 const struct source *source)
{
    struct track *track = object_create(size, destroy);
    if (track)
        track->source = *source;
    return track;
}

#endif
