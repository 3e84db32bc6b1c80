/* The Transformer of Vaswani et al. 2017, with the options that its pretrained families need. */
#ifndef ATTN_MODEL_TRANSFORMER_H
#define ATTN_MODEL_TRANSFORMER_H

#include "layers/audio/front_end.h"
#include "layers/transformer/sentences.h"
#include "model/model.h"

struct transformer {
    attn_model model;
    struct audio_front_end audio; /* A speech model's, in place of the encoder's embedding. */
    struct stack encoder, decoder;
    float output_scale;
    struct linear output;
};

static inline const struct transformer *transformer_of(const attn_model *model)
{
    return (const struct transformer *)model;
}

/* The members of its struct architecture. */
extern const struct stepper transformer_stepper;
void transformer_encode(struct worker *worker, const attn_model *model, const attn_batch *batch,
                        const struct heads *states);
struct target_pass *transformer_teacher_force(struct worker *worker, const attn_model *model,
                                              const attn_batch *batch,
                                              const struct training *training);
void transformer_teacher_force_backward(struct worker *worker, const attn_model *model,
                                        struct target_pass *base, struct training *training,
                                        struct matrix d_hidden, const float *log_probabilities,
                                        attn_gradients *gradients);

#endif
