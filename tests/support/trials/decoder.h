/* Trials of decoders, for the tests that need more than the common interface. */
#ifndef ATTN_TESTS_TRIALS_DECODER_H
#define ATTN_TESTS_TRIALS_DECODER_H

#include "support/trials/attention.h"

struct decoder_trial {
    struct trial base;
    struct reference_decoder reference;
    attn_attention_options attention;
    attn_decoder *decoder;
    attn_memory *memory;
    attn_state_args state_args;
    attn_state *state;
    int64_t batch, steps, key_count;
    struct port *inputs, *lengths, *hidden, *cell, *context, *keys, *values, *logits, *weights;
    attn_tensor *items, *key_lengths;
};

/* Runs the reference over one of the batch's rows, and returns its state at the end. */
struct decoder_row run_reference_row(struct decoder_trial *self, int64_t row);

/* The inputs of one step, for attn_decoder_step(). */
attn_tensor *inputs_at(const struct decoder_trial *self, int64_t step);

/* A trial whose rows all have the full length. */
struct decoder_trial *unpadded_decoder_trial(attn_context *context, enum scale scale);

#endif
