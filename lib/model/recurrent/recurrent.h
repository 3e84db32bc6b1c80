/* RNNsearch and its relatives: a recurrent encoder and decoder. */
#ifndef ATTN_MODEL_RECURRENT_H
#define ATTN_MODEL_RECURRENT_H

#include "layers/dropout.h"
#include "layers/recurrent/decoder/decoder.h"
#include "layers/recurrent/encoder.h"
#include "model/model.h"

struct recurrent {
    attn_model model;
    const struct parameter *source_embedding;
    attn_encoder *encoder;
    struct linear bridge;
    attn_decoder *decoder;
};

static inline const struct recurrent *recurrent_of(const attn_model *model)
{
    return (const struct recurrent *)model;
}

/* The source's side, up to the decoder's first state. */
struct encoding {
    struct dropout word_dropout, annotation_dropout; /* Set by the caller. */
    struct encoder_pass pass;
    const int32_t *tokens;
    struct heads annotations; /* In the caller's order, padded with zeros. */
    struct matrix summary, bridge_kept;
    struct keyset keyset;
    struct decoding start; /* In the caller's order. */
};

void encode(struct worker *worker, const struct recurrent *model, const attn_batch *batch,
            struct arena *keep, struct encoding *encoding);

/* From the gradients of the annotations and of the first state, in the caller's order. */
void encode_backward(struct worker *worker, const struct recurrent *model,
                     const struct encoding *encoding, struct heads d_annotations,
                     struct matrix d_start, attn_gradients *gradients);

/* The members of its struct architecture. */
extern const struct stepper recurrent_stepper;
void recurrent_encode(struct worker *worker, const attn_model *model, const attn_batch *batch,
                      const struct heads *states);
struct target_pass *recurrent_teacher_force(struct worker *worker, const attn_model *model,
                                            const attn_batch *batch,
                                            const struct training *training);
void recurrent_teacher_force_backward(struct worker *worker, const attn_model *model,
                                      struct target_pass *base, struct training *training,
                                      struct matrix d_hidden, const float *log_probabilities,
                                      attn_gradients *gradients);

#endif
