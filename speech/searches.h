/* The questions that a job puts to the model about its window. Each submits one follow-up. */
#ifndef SPEECH_SEARCHES_H
#define SPEECH_SEARCHES_H

#include "job.h"

/* Runs nothing, and calls back at the next step. */
attn_status speech_ask_nothing(struct job *self);

/* Encodes the window. The result's one token score is that of there being no speech. */
attn_status speech_ask_no_speech(struct job *self);

/* The result's one token is the likeliest language's. */
attn_status speech_ask_language(struct job *self);

/* Text and times: by beam search at a temperature of 0, and else the best of some samples. */
attn_status speech_ask_text(struct job *self, float temperature);

/* The alignment heads' weights, whose last rows are for the best draft's text and one token more.
 */
attn_status speech_ask_weights(struct job *self);

#endif
