/* Trials of whole models: forward scores the pairs, and backward is the trainer's. */
#ifndef ATTN_TESTS_TRIALS_MODEL_H
#define ATTN_TESTS_TRIALS_MODEL_H

#include "support/trials/trial.h"

struct model_trial {
    struct trial base;
    attn_model_options options;
    attn_model *model;
    attn_trainer *trainer;
    float smoothing;
    attn_batch batch;
    attn_report report; /* Of the last backward pass. */
    struct port *source, *source_lengths, *target, *target_lengths, *scores, *weights;
};

attn_model_options draw_model_options(enum scale scale);
attn_model_options draw_transformer_options(enum scale scale);

/* An RNNsearch with every layer this wide, and one size for both vocabularies. */
attn_model_options plain_model_options(int32_t width, int32_t vocabulary);

/* Pairs of drawn tokens, with drawn lengths from 1 to `longest`. */
attn_batch draw_batch(const attn_model_options *options, int count, int longest);

/* One of a batch's pairs, without its padding. */
attn_batch pair_of(const attn_batch *batch, int64_t index);

/* The same tokens, and scores and weights within the tolerance. */
void assert_same_hypothesis(attn_hypothesis actual, attn_hypothesis expected, double tolerance);

#endif
