/* Stacked recurrent layers over sequences. */
#ifndef ATTN_LAYERS_ENCODER_H
#define ATTN_LAYERS_ENCODER_H

#include <attn/encoder.h>

#include "layers/recurrent/cell.h"
#include "layers/recurrent/layout.h"

struct attn_encoder {
    struct object object;
    attn_parameters table;
    int layers, directions;
    struct cell cells[]; /* [layers, directions] */
};

/* A pass over a batch. Sequences are in the layout's rows, and states in its sorted order. */
struct encoder_pass {
    struct layout layout;
    struct cell_state state;   /* [layers * directions * batch, width], advanced in place. */
    struct matrix *sequences;  /* [layers + 1]: the input, then each layer's output. */
    struct cell_trace *traces; /* [layers, directions] */
};

/* Checks the options and builds the encoder, without its parameters' storage. */
attn_status encoder_build(const attn_encoder_options *options, attn_encoder **encoder);

/* A zero state for a batch, in an arena. */
struct cell_state encoder_zero_state(struct worker *worker, struct arena *arena,
                                     const attn_encoder *encoder, int64_t batch);

/* Runs a pass whose layout and state are set, and returns the output. `input` lasts as `keep` does.
 */
struct matrix encoder_run(struct worker *worker, const attn_encoder *encoder,
                          struct encoder_pass *pass, struct matrix input, struct arena *keep);

/* Turns `d_state` from the last state's gradient into the first's, and returns the input's. */
struct matrix encoder_run_backward(struct worker *worker, const attn_encoder *encoder,
                                   const struct encoder_pass *pass, struct matrix d_output,
                                   struct cell_state d_state, attn_gradients *gradients);

#endif
