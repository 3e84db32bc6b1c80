/* A model's pass over a batch, forward and backward. */
#ifndef ATTN_MODEL_PASS_H
#define ATTN_MODEL_PASS_H

#include "layers/decoder/decoder.h"
#include "layers/encoder.h"
#include "model/model.h"

/* How a training pass differs from inference, for which this is all zero. */
struct training {
    struct arena *keep;
    uint64_t key; /* Of every random draw. */
    float embedding_dropout, annotation_dropout, readout_dropout;
    bool reinforces;
};

enum draw {
    DRAW_SOURCE,
    DRAW_TARGET,
    DRAW_ANNOTATIONS,
    DRAW_READOUT,
    DRAW_ATTENTION
};

/* Dropout in place. The backward pass is the same call on the gradient. */
void drop(struct worker *worker, struct matrix x, float rate, uint64_t key, enum draw draw);

/* The source's side, up to the decoder's first state. */
struct encoding {
    struct encoder_pass pass;
    const int32_t *tokens;
    struct heads annotations; /* In the caller's order, padded with zeros. */
    struct matrix summary, bridge_kept;
    struct keyset keyset;
    struct decoding start; /* In the caller's order. */
};

/* Reads the caller's batch into `known` and checks it. */
attn_status check_batch(const attn_model *model, const attn_batch *batch, bool with_targets,
                        attn_batch *known);

void encode(struct worker *worker, const attn_model *model, const attn_batch *batch,
            const struct training *training, struct encoding *encoding);

/* From the gradients of the annotations and of the first state, in the caller's order. */
void encode_backward(struct worker *worker, const attn_model *model,
                     const struct encoding *encoding, const struct training *training,
                     struct heads d_annotations, struct matrix d_start, attn_gradients *gradients);

/* Both sides, with the targets forced. Rows are those of the decoder's layout. */
struct forced_pass {
    struct encoding encoding;
    struct decoder_pass decoder;
    const int32_t *previous, *gold;
    struct matrix hidden; /* What the output projection reads. */
};

void force(struct worker *worker, const attn_model *model, const attn_batch *batch,
           const struct training *training, struct forced_pass *pass);

void force_backward(struct worker *worker, const attn_model *model, const struct forced_pass *pass,
                    const struct training *training, struct matrix d_hidden,
                    struct reinforce reinforce, attn_gradients *gradients);

/* The output projection and its cross-entropy, one of each for each row. With `d_hidden`, also the
 * backward pass of the summed loss, while the logits are at hand. */
struct losses {
    float *log_probabilities, *smoothed;
};
struct losses cross_entropy(struct worker *worker, const struct linear *output,
                            struct matrix hidden, const int32_t *gold, float smoothing,
                            struct matrix d_hidden, attn_gradients *gradients);

#endif
