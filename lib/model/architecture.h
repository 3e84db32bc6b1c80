/* What a kind of model must supply. The rest of lib/model serves them all. */
#ifndef ATTN_MODEL_ARCHITECTURE_H
#define ATTN_MODEL_ARCHITECTURE_H

#include <attn/trainer.h>

#include "io/fields.h"
#include "layers/attention/heads.h"
#include "layers/linear.h"
#include "model/stepper.h"

/* How a training pass differs from inference. */
struct training {
    const attn_trainer_options *options;
    struct arena *keep;
    uint64_t key;        /* Of every random draw. */
    bool trains_encoder; /* If not, the backward pass ends with the decoder. */
    float baseline; /* REINFORCE's moving average of the reward, which a backward pass moves on. */
};

/* A pass over given targets, up to the output projection. Its matrices have a row for each target
 * token, in an order of the architecture's choosing. An architecture's own struct starts with it.
 */
struct target_pass {
    struct matrix hidden; /* What `output` reads. */
    struct matrix
        weights; /* On the source's tokens; absent without attention, and maybe in training. */
    const struct linear *output;
    const int32_t *gold;
    const int64_t *rows; /* Of the targets' tokens, taken sentence after sentence. */
};

/* What scoring gives. Its rows are as those of struct target_pass. */
struct scored {
    const int32_t *gold;
    const float *log_probabilities;
    struct matrix weights;
    const int64_t *rows;
};

struct architecture {
    size_t size;                /* Of its own struct, which starts with an attn_model. */
    const struct field *fields; /* Its own keys in a model file. */
    /* Checks and resolves the model's options, and adds its layers. */
    attn_status (*build)(attn_model *model);
    void (*destroy)(attn_model *model);
    const struct stepper *stepper;
    /* The projection onto the vocabulary, where there is one. */
    const struct linear *(*output)(const attn_model *model);
    /* Writes the encoder's states for a checked batch's sources, and leaves the padding alone. */
    void (*encode)(struct worker *worker, const attn_model *model, const attn_batch *batch,
                   const struct heads *states);
    /* `training` is NULL in inference. */
    struct target_pass *(*teacher_force)(struct worker *worker, const attn_model *model,
                                         const attn_batch *batch, const struct training *training);
    /* From the gradient of `hidden`, which is overwritten, and each row's log-probability. */
    void (*teacher_force_backward)(struct worker *worker, const attn_model *model,
                                   struct target_pass *targets, struct training *training,
                                   struct matrix d_hidden, const float *log_probabilities,
                                   attn_gradients *gradients);
    /* In place of those two, where there is no one output projection. */
    struct scored (*score)(struct worker *worker, const attn_model *model, const attn_batch *batch);
};

extern const struct architecture recurrent_architecture, transformer_architecture;

#endif
