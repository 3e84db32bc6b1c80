/* One recording's way through the engine. Each search's callback submits the next:
 *
 *   find a window -> is it speech? -> which language? -> write it down, until that is good enough
 *        ^                                                        |
 *        +------------- deliver its segments <- time its words <--+
 *
 * The window is encoded once, for the first of them. */
#ifndef SPEECH_JOB_H
#define SPEECH_JOB_H

#include "draft.h"

enum {
    MAX_PROMPT = 150,
    MAX_HISTORY = 64
};

struct job {
    attn_engine *engine;
    attn_transcriber *transcriber;
    attn_speech_request request; /* Without its strings. */
    /* What to do with the result of the search that is running. It submits another, or is last. */
    attn_status (*then)(struct job *self, const attn_hypothesis *result);
    attn_status *outcome; /* Optional: receives the status, in place of `done`. */
    bool is_done, has_spoken;

    int32_t language;
    bool is_language_fixed; /* By the request or the model. */
    bool knows_language;    /* From clear speech, which only clearer speech overrules. */
    int32_t prompt[MAX_PROMPT], prompt_count;
    int32_t history[MAX_HISTORY], history_count; /* The text just before, if no pause came since. */
    int32_t longest;                             /* Of the next window. */

    struct window window;
    float no_speech, language_probability;
    float clarity; /* That of this window's likeliest language; 1 if the model has but one. */
    int32_t attempt;
    int32_t skipped; /* The tokens that the running search was given. */
    struct draft best;

    struct recording recording;
};

/* Queues a job, which frees itself after its request's `done`. */
attn_status speech_start(struct job *self, int64_t *id);

void speech_free_job(struct job *self);

/* The `done` of each of a job's searches. */
void speech_resume(void *user, attn_status status, attn_hypotheses *hypotheses);

#endif
